// Text that becomes a std::filesystem::path is UTF-8. Before GCC 12.3 (its bug 95048), a path reads
// it in the C locale instead. With such a compiler, the linker sends that conversion here.
#include <codecvt>
#include <locale>

namespace samebit::os {

/// Takes the place of std::codecvt<wchar_t, char, int>::do_in.
std::codecvt_base::result widen_utf8(
    const void* facet, std::mbstate_t& state, const char* from, const char* from_end,
    const char*& from_next, wchar_t* to, wchar_t* to_end,
    wchar_t*& to_next) asm("__wrap__ZNKSt7codecvtIwciE5do_inERiPKcS3_RS3_PwS5_RS5_");

std::codecvt_base::result widen_utf8(const void* /*facet*/, std::mbstate_t& state, const char* from,
                                     const char* from_end, const char*& from_next, wchar_t* to,
                                     wchar_t* to_end, wchar_t*& to_next) {
  return std::codecvt_utf8_utf16<wchar_t>().in(state, from, from_end, from_next, to, to_end,
                                               to_next);
}

}  // namespace samebit::os
