#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <functional>
#include <future>

#include "base/system.h"
#include "cuda/fusions.h"
#include "formats/data/json.h"
#include "formats/source.h"
#include "ort_abi/session.h"
#include "ort_abi/test_support.h"

namespace samebit::testing {
namespace {

class Sessions : public OrtTest {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::string path_of(const std::string& name) const {
    std::filesystem::create_directories(folder);
    return folder / name;
  }

  const std::filesystem::path folder =
      ::testing::TempDir() + "samebit-ort-abi-" + std::to_string(process_id());
  const std::string model = unary_model("Neg");
  Ort::Session session = load(model);
  std::vector<float> elements = {1, -2};
  const std::vector<float> negated = {-1, 2};
  Ort::Value x = view(elements, {1, 2});
  const char* input = "x";
  const char* output = "y";
};

TEST_F(Sessions, DescribeTheirModel) {
  EXPECT_EQ(session.GetInputNames(), std::vector<std::string>{"x"});
  EXPECT_EQ(session.GetOutputNames(), std::vector<std::string>{"y"});
  EXPECT_THROW(session.GetInputNameAllocated(1, allocator), Ort::Exception);
  const Ort::ModelMetadata metadata = session.GetModelMetadata();
  EXPECT_STREQ(metadata.GetProducerNameAllocated(allocator).get(), "tests");
  EXPECT_STREQ(metadata.GetGraphNameAllocated(allocator).get(), "unary");
  EXPECT_EQ(metadata.GetVersion(), 7);
  EXPECT_STREQ(metadata.GetCustomMetadataMapKeysAllocated(allocator).at(0).get(), "colour");
  EXPECT_STREQ(metadata.LookupCustomMetadataMapAllocated("colour", allocator).get(), "green");
  EXPECT_EQ(metadata.LookupCustomMetadataMapAllocated("size", allocator), nullptr);

  Ort::SessionOptions options;
  Ort::ThrowOnError(api.AddFreeDimensionOverrideByName(options, "batch", 5));
  EXPECT_EQ(load(model, options).GetInputTypeInfo(0).GetTensorTypeAndShapeInfo().GetShape(),
            (std::vector<std::int64_t>{5, 2}));
}

TEST_F(Sessions, GiveTheErrorCodesOfOnnxRuntime) {
  OrtSession* made = nullptr;
  EXPECT_TRUE(fails(api.CreateSession(environment, "absent.onnx", nullptr, &made), ORT_NO_SUCHFILE,
                    "'absent.onnx' does not exist"));
  EXPECT_TRUE(fails(api.CreateSessionFromArray(environment, model.data(), 20, nullptr, &made),
                    ORT_INVALID_PROTOBUF, "truncated"));
  OrtValue* y = nullptr;
  const OrtValue* given = x;
  EXPECT_TRUE(fails(api.Run(session, nullptr, &output, &given, 1, &output, 1, &y),
                    ORT_INVALID_ARGUMENT, "no input 'y'"));
  EXPECT_EQ(y, nullptr);
}

TEST_F(Sessions, WriteIntoAnOutputOfTheRightShapeAndNoOther) {
  std::vector<float> room = {9, 9, 9, 9};
  Ort::Value wide = view(room, {2, 2});
  EXPECT_THROW(session.Run({}, &input, &x, 1, &output, &wide, 1), Ort::Exception);
  Ort::Value fitting = view(room, {1, 2});
  session.Run({}, &input, &x, 1, &output, &fitting, 1);
  EXPECT_EQ(room, (std::vector<float>{-1, 2, 9, 9}));
}

TEST_F(Sessions, RunBindingsOnWhatTheInputsHoldAtTheTime) {
  Ort::IoBinding binding(session);
  binding.BindInput("x", view(elements, {1, 2}));
  binding.BindOutput("y", memory);
  session.Run({}, binding);
  const std::vector<Ort::Value> first = binding.GetOutputValues();
  elements[0] = 5;
  session.Run({}, binding);
  EXPECT_EQ(binding.GetOutputNames(), std::vector<std::string>{"y"});
  EXPECT_EQ(elements_of<float>(first.at(0)), (std::vector<float>{-5, 2}));
  EXPECT_EQ(binding.GetOutputValues().at(0).GetTensorRawData(), first.at(0).GetTensorRawData());
  EXPECT_TRUE(fails(api.BindInput(binding, "z", x), ORT_INVALID_ARGUMENT, "no input 'z'"));
  binding.BindOutput("y", x);
  session.Run({}, binding);
  EXPECT_EQ(elements, (std::vector<float>{-5, 2}));
}

TEST_F(Sessions, CallAModelWithAnUnknownOperatorInvalid) {
  const std::string unknown = unary_model("Unheard");
  OrtSession* made = nullptr;
  EXPECT_TRUE(
      fails(api.CreateSessionFromArray(environment, unknown.data(), unknown.size(), nullptr, &made),
            ORT_INVALID_GRAPH, "unknown operator 'Unheard'"));
}

TEST_F(Sessions, TakeWeightsFromTheirOptions) {
  // Its x is an initializer of float32[1, 2], in the file w.bin.
  const std::string weight = number_field(1, 1) + number_field(1, 2) + number_field(2, 1) +
                             bytes_field(8, "x") + number_field(14, 1) +
                             bytes_field(13, bytes_field(1, "location") + bytes_field(2, "w.bin"));
  const std::string held = unary_model("Neg", tensor_type(1), bytes_field(5, weight));
  EXPECT_THROW(load(held), Ort::Exception);
  const std::array<std::function<OrtStatus*(OrtSessionOptions*)>, 3> ways = {
      [&](OrtSessionOptions* options) { return api.AddInitializer(options, "x", x); },
      [&](OrtSessionOptions* options) {
        const OrtValue* value = x;
        return api.AddExternalInitializers(options, &input, &value, 1);
      },
      [&](OrtSessionOptions* options) {
        const char* file = "./w.bin";
        auto* bytes = reinterpret_cast<char*>(elements.data());
        const std::size_t size = 2 * sizeof(float);
        return api.AddExternalInitializersFromFilesInMemory(options, &file, &bytes, &size, 1);
      }};
  for (const auto& add : ways) {
    Ort::SessionOptions options;
    Ort::ThrowOnError(add(options));
    EXPECT_TRUE(fails(add(options), ORT_INVALID_ARGUMENT, "added already"));
    EXPECT_EQ(
        elements_of<float>(load(held, options).Run({}, nullptr, nullptr, 0, &output, 1).at(0)),
        negated);
  }
}

TEST_F(Sessions, StopWhileTerminateIsSet) {
  Ort::RunOptions options;
  options.SetTerminate();
  EXPECT_THROW(run(session, x, options), Ort::Exception);
  options.UnsetTerminate();
  EXPECT_EQ(elements_of<float>(run(session, x, options)), negated);
}

TEST_F(Sessions, StopAtTheirTimeout) {
  Ort::RunOptions options;
  options.AddConfigEntry("samebit.timeout_ms", "0");
  EXPECT_THROW(run(session, x, options), Ort::Exception);
  options.AddConfigEntry("samebit.timeout_ms", "600000");
  EXPECT_EQ(elements_of<float>(run(session, x, options)), negated);
}

TEST_F(Sessions, FinishAnAsynchronousRunAfterAllIsReleased) {
  using Count = std::promise<std::size_t>;
  Count promise;
  std::future<std::size_t> count = promise.get_future();
  Ort::Value y(nullptr);
  const auto done = [](void* context, OrtValue** /*outputs*/, std::size_t made, OrtStatus* status) {
    Ort::GetApi().ReleaseStatus(status);
    // The promise moves here, since the test may end before set_value returns.
    Count(std::move(*static_cast<Count*>(context))).set_value(made);
  };
  load(model).RunAsync(Ort::RunOptions(), &input, &x, 1, &output, &y, 1, done, &promise);
  x = Ort::Value(nullptr);
  ASSERT_EQ(count.get(), 1);
  EXPECT_EQ(elements_of<float>(y), negated);
}

TEST_F(Sessions, LetTheirObjectsBeReleasedInAnyOrder) {
  std::array order = {0, 1, 2, 3, 4, 5};
  do {
    Ort::Env own_environment;
    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(1);
    Ort::Session own(own_environment, model.data(), model.size(), options);
    Ort::Allocator own_allocator(own, memory);
    char* name = own.GetInputNameAllocated(0, own_allocator).release();
    const std::array<std::int64_t, 2> shape = {1, 2};
    Ort::Value made = Ort::Value::CreateTensor<float>(own_allocator, shape.data(), 2);
    std::ranges::copy(elements, made.GetTensorMutableData<float>());
    Ort::IoBinding binding(own);
    binding.BindInput("x", made);
    binding.BindOutput("y", memory);
    own.Run({}, binding);
    const std::vector<Ort::Value> outputs = binding.GetOutputValues(own_allocator);
    const std::array<std::function<void()>, 6> releases = {
        [&] { api.ReleaseEnv(own_environment.release()); },
        [&] { api.ReleaseSessionOptions(options.release()); },
        [&] { api.ReleaseSession(own.release()); },
        [&] { api.ReleaseAllocator(own_allocator.release()); },
        [&] { api.ReleaseValue(made.release()); },
        [&] { api.ReleaseIoBinding(binding.release()); }};
    for (const int next : order) {
      releases.at(next)();
    }
    ASSERT_EQ(elements_of<float>(outputs.at(0)), negated);
    allocator.Free(name);
  } while (std::ranges::next_permutation(order).found);
}

TEST_F(Sessions, ReadTheirOwnEntriesAndKeepOthers) {
  Ort::SessionOptions options;
  options.AddConfigEntry("session.intra_op.allow_spinning", "0").AddConfigEntry("other", "text");
  EXPECT_EQ(options.GetConfigEntry("other"), "text");
  std::array<char, 4> buffer{};
  std::size_t size = buffer.size();
  EXPECT_TRUE(fails(api.GetSessionConfigEntry(options, "other", buffer.data(), &size),
                    ORT_INVALID_ARGUMENT, "takes 5 bytes"));
  EXPECT_EQ(size, 5);
  EXPECT_TRUE(fails(api.AddSessionConfigEntry(options, "samebit.sed", "1"), ORT_INVALID_ARGUMENT,
                    "samebit.seed"));

  const auto draw = [&](const char* seed, const char* run_index) {
    options.AddConfigEntry("samebit.seed", seed);
    Ort::Session random = load(unary_model("RandomUniformLike"), options);
    return elements_of<float>(
        run(random, x, Ort::RunOptions().AddConfigEntry("samebit.run_index", run_index)));
  };
  EXPECT_EQ(draw("1", "4"), draw("1", "4"));
  EXPECT_NE(draw("1", "4"), draw("2", "4"));
  EXPECT_NE(draw("1", "4"), draw("1", "5"));
  options.AddConfigEntry("samebit.backend", "tpu");
  EXPECT_THROW(load(model, options), Ort::Exception);
}

TEST_F(Sessions, ListTheCpuProviderLastAndRefuseUnknownOnes) {
  EXPECT_EQ(Ort::GetAvailableProviders().back(), "CPUExecutionProvider");
  EXPECT_EQ(Ort::GetAvailableProviders().size(), cuda::has_driver() ? 2 : 1);
  Ort::SessionOptions options;
  options.AppendExecutionProvider("XNNPACK");
  options.AppendExecutionProvider_V2(environment, environment.GetEpDevices(), Ort::KeyValuePairs());
  EXPECT_THROW(options.AppendExecutionProvider("QNN"), Ort::Exception);
}

TEST_F(Sessions, HaveCudaOptionsOnlyWhereThereIsADriver) {
  OrtCUDAProviderOptionsV2* options = nullptr;
  EXPECT_EQ(Ort::Status(api.CreateCUDAProviderOptions(&options)).IsOK(), cuda::has_driver());
  api.ReleaseCUDAProviderOptions(options);
}

TEST_F(Sessions, SeeLaterChangesToTheirFileOnlyIfToldNotToCopyIt) {
  const std::string path = path_of("constant.onnx");
  const auto constant_model = [](char value) {
    const std::string tensor = number_field(1, 4096) + number_field(2, 2) + bytes_field(8, "y") +
                               bytes_field(9, std::string(4096, value));
    const std::string graph =
        bytes_field(5, tensor) +
        bytes_field(11, bytes_field(1, "x") + bytes_field(2, tensor_type(1))) +
        bytes_field(12, bytes_field(1, "y"));
    return number_field(1, 10) + bytes_field(7, graph) + bytes_field(8, number_field(2, 25));
  };
  for (const auto& [copies, expected] : {std::pair{"", 2}, {"1", 2}, {"0", 9}}) {
    std::ofstream(path) << constant_model(2);
    Ort::SessionOptions options;
    if (*copies != 0) {
      options.AddConfigEntry("samebit.copy_files", copies);
    }
    Ort::Session opened(environment, path.c_str(), options);
    std::ofstream(path, std::ios::in) << constant_model(9);
    EXPECT_EQ(elements_of<std::uint8_t>(run(opened, x)).back(), expected);
  }
}

TEST_F(Sessions, RefuseEntriesThatTheyCannotHonour) {
  const auto load_with = [&](const char* key, const char* value) {
    Ort::SessionOptions options;
    options.AddConfigEntry(key, value);
    OrtSession* made = nullptr;
    OrtStatus* status =
        api.CreateSessionFromArray(environment, model.data(), model.size(), options, &made);
    api.ReleaseSession(made);
    return status;
  };
  EXPECT_TRUE(fails(load_with("session.gqa_value_layout", "BNHS"), ORT_NOT_IMPLEMENTED, "BNSH"));
  EXPECT_TRUE(fails(load_with("session.disable_cpu_ep_fallback", "1"), ORT_NOT_IMPLEMENTED, "CPU"));
  EXPECT_EQ(load_with("session.gqa_value_layout", "BNSH"), nullptr);

  environment.CreateAndRegisterAllocator(memory, Ort::ArenaCfg(0, -1, -1, -1));
  EXPECT_EQ(load_with("session.use_env_allocators", "1"), nullptr);
  environment.CreateAndRegisterAllocator(memory, Ort::ArenaCfg(1 << 20, -1, -1, -1));
  EXPECT_TRUE(fails(load_with("session.use_env_allocators", "1"), ORT_NOT_IMPLEMENTED, "max_mem"));
}

TEST_F(Sessions, LoadAfterTheirCustomDomainIsReleased) {
  Ort::SessionOptions options;
  {
    Ort::CustomOpDomain domain("a domain whose name is too long to lie within its string");
    options.Add(domain);
  }
  EXPECT_EQ(static_cast<OrtSessionOptions*>(options)->custom_domains.at(0).use_count(), 1);
  EXPECT_EQ(load(model, options).GetOutputCount(), load(model).GetOutputCount());
}

TEST_F(Sessions, PassTheirSettingsToTheEngine) {
  Ort::SessionOptions options;
  options.AddConfigEntry("session.intra_op_num_threads", "3")
      .AddConfigEntry("mlas.qnbit.force_fp32", "1");
  options.DisableCpuMemArena();
  const Ort::Session loaded = load(model, options);
  const SessionOptions& engine = static_cast<const OrtSession*>(loaded)->model->session().options();
  EXPECT_EQ(engine.threads, 3);
  EXPECT_FALSE(engine.quantizes_activations);
  EXPECT_FALSE(engine.keeps_memory);

  Ort::RunOptions shrinking;
  shrinking.AddConfigEntry("memory.enable_memory_arena_shrinkage", "cpu:0");
  EXPECT_FALSE(static_cast<const OrtRunOptions*>(shrinking)->settings.start().keeps_memory);
}

TEST_F(Sessions, WriteAProfileAndAModelThatLoads) {
  Ort::SessionOptions options;
  options.EnableProfiling(path_of("profile").c_str());
  options.SetOptimizedModelFilePath(path_of("saved.onnx").c_str());
  Ort::Session profiled = load(model, options);
  run(profiled, x);
  const std::string path = profiled.EndProfilingAllocated(allocator).get();
  const formats::Json events = formats::parse_json(formats::read_file(path).view);
  std::vector<std::string> names;
  for (const formats::Json& event : events) {
    names.push_back(text_of(event.at("name")));
  }
  EXPECT_EQ(names,
            (std::vector<std::string>{"session_initialization", "only_kernel_time", "model_run"}));
  EXPECT_STREQ(profiled.EndProfilingAllocated(allocator).get(), "");

  Ort::Session saved(environment, path_of("saved.onnx").c_str(), Ort::SessionOptions());
  EXPECT_EQ(elements_of<float>(run(saved, x)), negated);
}

}  // namespace
}  // namespace samebit::testing
