// zlib, for compressed .npz files. Only the executable links it, and only where it is found.
#pragma once

#include "formats/data/zip.h"

namespace samebit::cli {

/// Null in a build without zlib.
formats::Inflate inflater();

}  // namespace samebit::cli
