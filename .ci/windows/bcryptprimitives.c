// Rust's standard library takes its random bytes from this library, which Wine 8 lacks.

unsigned char SystemFunction036(void *bytes, unsigned count); // known as RtlGenRandom

__declspec(dllexport) int ProcessPrng(void *bytes, unsigned long long count) {
    return SystemFunction036(bytes, (unsigned)count);
}
