// The module's two functions. A request and its reply are JSON, in which bytes are an address.

#include <new>
#include <stdexcept>
#include <string>

#include "calls.h"
#include "formats/data/json.h"
#include "samebit/error.h"

namespace samebit::js {
namespace {

struct Reply {
  std::string text;
  Parcel parcel;
};

Reply& last_reply() {
  static Reply reply;
  return reply;
}

Json failure(ErrorCode code, const char* text) {
  return Json::object({{"code", code}, {"message", text}});
}

Json answer_or_failure(std::string_view text) {
  try {
    const Json call = Json::parse(text);
    return Json::object(
        {{"reply", answer(call.at(0).get<std::string>(), call.at(1), last_reply().parcel)}});
  } catch (const Error& error) {
    return failure(error.code(), error.what());
  } catch (const Json::exception& error) {
    return failure(ErrorCode::kInvalidArgument, error.what());
  }
}

}  // namespace
}  // namespace samebit::js

/// Returns null if memory ran out. The reply lasts until samebit_forget().
extern "C" const char* samebit_call(const char* request, std::size_t size) {
  std::string& text = samebit::js::last_reply().text;
  try {
    text = samebit::formats::to_line(samebit::js::answer_or_failure({request, size}));
    return text.c_str();
  } catch (const std::bad_alloc&) {
    return nullptr;
  } catch (const std::length_error&) {
    return nullptr;
  }
}

extern "C" void samebit_forget() {
  samebit::js::last_reply() = {};
}
