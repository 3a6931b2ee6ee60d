// Marks the names that a shared build of the library exports. Everything else is hidden.
#pragma once

#if defined(__GNUC__) && !defined(_WIN32)
#define SAMEBIT_API __attribute__((visibility("default")))
#else
#define SAMEBIT_API
#endif
