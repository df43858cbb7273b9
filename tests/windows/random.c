/* bcryptprimitives.dll, which wine 8 lacks and Rust's std imports. */

int SystemFunction036(void *, int);

int ProcessPrng(void *buffer, long long length) { return SystemFunction036(buffer, length) & 1; }
