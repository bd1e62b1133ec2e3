/* Linked into every program that ThreadSanitizer watches. DuckDB's allocator takes its locks before a fork, and the
 * child makes them anew. ThreadSanitizer then holds them to be taken for ever, and reports memory that is freed in one
 * thread and reused in another as a race. Our children either begin without other threads or run another program, so
 * they can do without DuckDB's handlers. */
#include <dlfcn.h>
#include <string.h>

typedef void handler(void);

// NOLINTBEGIN(bugprone-reserved-identifier): pthread_atfork calls it by this name
int __register_atfork(handler *prepare, handler *parent, handler *child, void *library);

/* ThreadSanitizer calls it too, before it is ready to watch. */
__attribute__((no_sanitize("thread"))) int __register_atfork(handler *prepare, handler *parent, handler *child,
                                                             void *library) {
    Dl_info caller;
    if (dladdr(library, &caller) && strstr(caller.dli_fname, "libduckdb"))
        return 0;
    __typeof__(__register_atfork) *of_libc = dlsym(RTLD_NEXT, "__register_atfork");
    return of_libc(prepare, parent, child, library);
}
// NOLINTEND(bugprone-reserved-identifier)
