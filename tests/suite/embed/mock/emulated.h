// Reaches the libraries that `loopc run --device emulate` left in the folder $MOCK_KERNELS.

#include "machine.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <string>
#include <vector>

[[noreturn]] inline void stop(const std::string &cause) {
    fprintf(stderr, "mock GPU: %s\n", cause.c_str());
    std::_Exit(99);
}

class Emulated {
  public:
    struct Found {
        const lp_emulate::Function *table, *function;
    };

    static Emulated &get() {
        static Emulated *const emulated = new Emulated;
        return *emulated;
    }

    Found find(const std::string &name) const {
        for (const auto *table : tables)
            for (const auto *function = table; function->name; function++)
                if (function->name == name) return {table, function};
        stop("no emulated program has " + name);
    }

    void *allocate_array(size_t bytes) {
        const std::vector<char> contents(bytes, '\x5a');
        return invoke<void *>("lp_emulate_upload", "an array", contents.data(), bytes, ~0ULL >> 1, true, false);
    }

    void *allocate_scratch(size_t bytes) { return invoke<void *>("lp_emulate_allocate", bytes); }

    void release(void *memory) { invoke<void>("lp_emulate_release", memory); }

    void launch(Found kernel, dim3 grid, dim3 block, void **arguments) {
        run("lp_emulate_launch", kernel, arguments, &grid, &block);
    }

    long long call(Found function, void **arguments) {
        long long result = 0;
        run("lp_emulate_call", function, arguments, &result);
        return result;
    }

  private:
    void *machine = nullptr;
    std::vector<const lp_emulate::Function *> tables;
    std::mutex one_at_a_time;

    // A program loads only after the machine, whose symbols it needs.
    // Its own stay private, since every program gives its table the same name.
    Emulated() {
        for (const char *symbol : {"lp_emulate_launch", "lp_emulate_functions"})
            for (const auto &file : std::filesystem::directory_iterator(getenv("MOCK_KERNELS"))) {
                if (file.path().extension() != ".so") continue;
                void *const library = dlopen(file.path().c_str(), RTLD_NOW | RTLD_LOCAL);
                void *const found = library ? dlsym(library, symbol) : nullptr;
                if (found && machine) tables.push_back(static_cast<const lp_emulate::Function *>(found));
                if (!found || machine) continue;
                machine = dlopen(file.path().c_str(), RTLD_NOW | RTLD_GLOBAL);
                break;
            }
    }

    template <typename Result, typename... Arguments> Result invoke(const char *name, Arguments... arguments) {
        const std::lock_guard<std::mutex> lock(one_at_a_time);
        return reinterpret_cast<Result (*)(Arguments...)>(dlsym(machine, name))(arguments...);
    }

    template <typename... Extras> void run(const char *how, Found found, void **arguments, Extras... extras) {
        struct {
            const lp_emulate::Function *functions;
            const char *trace_path = getenv("LOOPC_EMULATE_TRACE");
            unsigned long long order = 0;
            int multiprocessors = 4;
        } settings{found.table};
        std::vector<size_t> sizes;
        // The machine takes a 64-bit divisor without its padding.
        for (unsigned at = 0; at < found.function->parameter_count; at++)
            sizes.push_back(std::min(found.function->parameters[at].bytes, 20u));
        const char *const failure =
            invoke<const char *>(how, &settings, found.function->name, extras..., arguments, sizes.data(), sizes.size());
        if (failure) stop(failure);
    }
};
