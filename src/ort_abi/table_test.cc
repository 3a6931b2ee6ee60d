// What holds for every function in the table.

#include <array>
#include <functional>
#include <tuple>

#include "ort_abi/test_support.h"

namespace samebit::testing {
namespace {

using Table = OrtTest;

TEST_F(Table, ServesOldAndFutureVersions) {
  EXPECT_EQ(ort::api_base()->GetApi(1), &api);
  EXPECT_EQ(ort::api_base()->GetApi(31), &api);
  EXPECT_EQ(ort::api_base()->GetApi(0), nullptr);
  EXPECT_EQ(ort::api_base()->GetApi(1000), nullptr);
  EXPECT_TRUE(std::string_view(ort::api_base()->GetVersionString()).starts_with("1.31."));
  EXPECT_TRUE(std::string_view(api.GetBuildInfoString()).starts_with("samebit "));
}

TEST_F(Table, NamesTheFunctionThatIsNotImplemented) {
  EXPECT_TRUE(fails(api.EnableOrtCustomOps(nullptr), ORT_NOT_IMPLEMENTED, "EnableOrtCustomOps: "));
  const auto* slots = reinterpret_cast<OrtStatus* (*const*)()>(&api);
  EXPECT_TRUE(fails(slots[415](), ORT_NOT_IMPLEMENTED, "RunOptionsEnableProfiling: "));
  EXPECT_TRUE(fails(slots[600](), ORT_NOT_IMPLEMENTED, "function 600: "));
  EXPECT_EQ(slots[427](), nullptr);  // GetModelPackageApi
  EXPECT_EQ(api.GetTrainingApi(ORT_API_VERSION), nullptr);
  EXPECT_EQ(api.GetModelEditorApi(), nullptr);
  // The C# binding reads every slot of this table when it starts.
  const auto* compile_slots = reinterpret_cast<OrtStatus* (*const*)()>(api.GetCompileApi());
  for (std::size_t slot = 0; slot < 2 * sizeof(OrtCompileApi) / sizeof(void*); ++slot) {
    EXPECT_TRUE(fails(compile_slots[slot](), ORT_NOT_IMPLEMENTED, "GetCompileApi: "));
  }
}

/// Calls a function once for each of its pointers, with that one NULL and sound arguments
/// elsewhere.
template <class... Objects>
class NullSweep {
 public:
  explicit NullSweep(Objects*... objects) : objects_(objects...) {}

  template <class Return, class... Arguments>
  void call(const std::string& name, Return (*function)(Arguments...)) {
    constexpr std::array<bool, sizeof...(Arguments)> kIsPointer = {std::is_pointer_v<Arguments>...};
    for (std::size_t null = 0; null < kIsPointer.size(); ++null) {
      if (!kIsPointer[null]) {
        continue;
      }
      scratch_ = {};
      const auto arguments =
          all_sound_but<Arguments...>(null, std::index_sequence_for<Arguments...>());
      if constexpr (std::is_same_v<Return, OrtStatus*>) {
        const Ort::Status status(std::apply(function, arguments));
        refusals += status.IsOK() || status.GetErrorCode() != ORT_INVALID_ARGUMENT ? 0 : 1;
        EXPECT_TRUE(status.IsOK() || status.GetErrorMessage().starts_with(name + ": ")) << name;
      } else {
        std::apply(function, arguments);
      }
      // A function whose NULL argument is optional has made something.
      const OrtApi& api = ort::table();
      if (name.starts_with("CreateEnv")) {
        api.ReleaseEnv(static_cast<OrtEnv*>(scratch_[0]));
      } else if (name.starts_with("CreateTensorWithData")) {
        api.ReleaseValue(static_cast<OrtValue*>(scratch_[0]));
      } else if (name.starts_with("CreateArenaCfg")) {
        api.ReleaseArenaCfg(static_cast<OrtArenaCfg*>(scratch_[0]));
      }
    }
  }

  int refusals = 0;

 private:
  template <class... Arguments, std::size_t... kPlace>
  std::tuple<Arguments...> all_sound_but([[maybe_unused]] std::size_t null,
                                         std::index_sequence<kPlace...> /*places*/) {
    return {(kPlace == null ? Arguments() : sound<Arguments>())...};
  }

  template <class T>
  T sound() {
    using Object = std::remove_cv_t<std::remove_pointer_t<T>>;
    if constexpr (!std::is_pointer_v<T>) {
      return static_cast<T>(1);
    } else if constexpr (std::is_function_v<Object>) {
      return nullptr;
    } else if constexpr ((std::is_same_v<Object, Objects> || ...)) {
      return std::get<Object*>(objects_);
    } else if constexpr (std::is_same_v<T, const char*>) {
      return "x";
    } else {
      void* const memory = scratch_.data();
      return static_cast<T>(memory);
    }
  }

  std::tuple<Objects*...> objects_;
  /// Stands for every array, and takes every result.
  std::array<void*, 256> scratch_{};
};

TEST_F(Table, SurvivesNullForAnyPointer) {
  Ort::Session session = load(unary_model("Neg"));
  std::vector<float> elements = {1, 2};
  const Ort::Value value = view(elements, {1, 2});
  const Ort::SessionOptions options;
  const Ort::RunOptions run_options;
  const Ort::IoBinding binding(session);
  const Ort::ModelMetadata metadata = session.GetModelMetadata();
  const Ort::TypeInfo type = session.GetInputTypeInfo(0);
  const Ort::TensorTypeAndShapeInfo shape = value.GetTensorTypeAndShapeInfo();
  const Ort::KeyValuePairs pairs;
  NullSweep<OrtEnv, OrtSession, OrtValue, OrtSessionOptions, OrtRunOptions, OrtIoBinding,
            OrtModelMetadata, OrtTypeInfo, OrtTensorTypeAndShapeInfo, OrtKeyValuePairs,
            OrtMemoryInfo, OrtAllocator>
      sweep(environment, session, value, options, run_options, binding, metadata, type, shape,
            pairs, memory, allocator);
  const std::vector<std::function<void()>> calls = {
#define SAMEBIT_SLOT(name) [&] { sweep.call(#name, api.name); },
#include "ort_slots.inc"
#undef SAMEBIT_SLOT
  };
  // The first is CreateStatus, whose result is no failure of its own.
  for (const auto& call : std::span(calls).subspan(1)) {
    call();
  }
  EXPECT_GT(sweep.refusals, 300);
  EXPECT_TRUE(fails(api.IsTensor(value, nullptr), ORT_INVALID_ARGUMENT, "argument 2 is NULL"));
}

}  // namespace
}  // namespace samebit::testing
