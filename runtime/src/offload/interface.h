/* What compiled files and the library know of each other. It is pasted into preprocessed C of any standard, so it has
   no directive. A change of it changes the number in __loopc_offload_1. */

enum __loopc_kind { __loopc_scalar, __loopc_array, __loopc_table, __loopc_same, __loopc_extent, __loopc_first_column, __loopc_result };

/* A parameter of a launcher. A table of rows has `depth` dimensions. The kinds that follow it are about the parameter
   `other`: its address, its extent in the dimension `depth`, and the column that its rows start with. */
struct __loopc_parameter {
    enum __loopc_kind kind;
    int other, depth;
    /* An open array may be used past the rows that the arguments tell. */
    int is_written, is_open;
    /* The size of the smallest number in it. */
    int grain;
};

struct __loopc_argument {
    union {
        char *address;
        long count;
        char bytes[8];
    } value;
    /* For a table, `row_bytes` is the size of an element, and `ends` has the range that is used of each dimension. */
    long rows, row_bytes, ends[6];
};

/* A number or a pointer that the host reads before the region, or writes after it. */
struct __loopc_cell {
    char *address;
    int bytes, is_written;
};

/* The kernels and launchers of one file, as a shared library. Emulated ones come with their machine. */
struct __loopc_library {
    const char *kernels;
    unsigned long kernel_bytes;
    const char *machine;
    unsigned long machine_bytes;
    void *handle;
    int is_broken;
};

struct __loopc_region {
    /* A call that would save no more nanoseconds than this is not offered. */
    volatile double least_saving;
    struct __loopc_library *library;
    const char *name, *place;
    /* The start of a line of the log for each loop that is spread over threads, and then a null pointer. */
    const char *const *loops;
    const struct __loopc_parameter *parameters;
    int parameter_count, cell_count;
    int tests_subscripts, needs_even_rows;
    /* The rest is the library's, and starts as zeros. */
    void *run;
    double forgone;
    int has_waited, is_logged, patience, reach, refusals, calls_to_skip;
};

/* Runs the region and returns 1, with the results in their arguments, or changes nothing and returns 0. */
extern int __loopc_offload_1(struct __loopc_region *, struct __loopc_argument *, const struct __loopc_cell *, double)
    __attribute__((__weak__, __visibility__("default")));
