"""What kernels run on: compilation and its cache, threads, random numbers, progress."""
