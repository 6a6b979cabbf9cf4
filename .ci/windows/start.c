// The little that a Rust program needs of Microsoft's static C runtime, which is not free to copy.

int main(int count, char **arguments);
void exit(int status);

// Rust asks the system for its arguments.
void mainCRTStartup(void) { exit(main(0, 0)); }

// The compiler names this in any code that uses floating point.
int _fltused;

// A panic's type description points to this, but nothing calls through it.
const void *type_info_vtable __asm__("??_7type_info@@6B@");

// The linker sorts sections by what follows the $, so these enclose the thread-local variables and
// the functions that destroy them.
__attribute__((section(".tls"))) char variables_start;
__attribute__((section(".tls$ZZZ"))) char variables_end;
__attribute__((section(".CRT$XLA"))) void *const before_callbacks = 0;
__attribute__((section(".CRT$XLZ"))) void *const after_callbacks = 0;

unsigned _tls_index;

// Windows's IMAGE_TLS_DIRECTORY.
const struct {
    const void *start, *end, *index, *callbacks;
    unsigned zero_fill, characteristics;
} _tls_used = {&variables_start, &variables_end, &_tls_index, &before_callbacks + 1, 0, 0};
