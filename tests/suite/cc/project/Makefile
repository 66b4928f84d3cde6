CFLAGS = -O2 -g -Wall -Wextra -Werror -std=c99 -pedantic -fPIC -MMD -MP

program: main.o report.o libfill.a libtotal.so
	$(CC) main.o report.o -L. -lfill -ltotal -Wl,-rpath,$(CURDIR) -o $@

libfill.a: fill.o
	$(AR) rcs $@ $^

libtotal.so: total.o
	$(CC) -shared $^ -o $@

-include *.d
