#include "ort_abi/custom_operators.h"

#include <algorithm>
#include <map>

#include "base/job.h"
#include "base/memory.h"
#include "base/process.h"
#include "ort_abi/kernel.h"
#include "ort_abi/options.h"
#include "ort_abi/type_info.h"
#include "runtime/environment.h"

namespace samebit::ort {
namespace {

// An OrtCustomOp ends where its version of the API did. These versions added to it.
constexpr std::uint32_t kFirstWithOptionalOperands = 8;
constexpr std::uint32_t kFirstWithStatuses = 16;
constexpr std::uint32_t kFirstWithOpsets = 17;

/// Calls a library's code, which reports a fault by a status or, in C++, by an exception.
void call_library(ErrorCode code, FunctionRef<OrtStatus*()> function) {
  OrtStatus* status = nullptr;
  try {
    status = function();
  } catch (const std::exception& error) {
    check_stop();
    throw_error(code, escaped(error.what()));
  }
  if (status != nullptr) {
    const std::string text = escaped(table().GetErrorMessage(status));
    table().ReleaseStatus(status);
    check_stop();
    throw_error(code, text);
  }
}

/// What an operator declares of its inputs, or of its outputs.
class Parameters {
 public:
  static Parameters inputs_of(const OrtCustomOp& op) {
    return {op, op.GetInputTypeCount(&op), op.GetInputType,
            op.version >= kFirstWithOptionalOperands ? op.GetInputCharacteristic : nullptr};
  }
  static Parameters outputs_of(const OrtCustomOp& op) {
    return {op, op.GetOutputTypeCount(&op), op.GetOutputType,
            op.version >= kFirstWithOptionalOperands ? op.GetOutputCharacteristic : nullptr};
  }

  std::size_t most() const { return is_variadic_ ? ops::Setup::kAnyNumber : types_.size(); }
  /// kUndefined where any will do. The last parameter stands for all later operands.
  ElementType type(std::size_t index) const {
    return types_.at(std::min(index, types_.size() - 1));
  }
  const std::vector<std::size_t>& required() const { return required_; }

 private:
  Parameters(const OrtCustomOp& op, std::size_t count, decltype(op.GetInputType) type_of,
             decltype(op.GetInputCharacteristic) kind_of) {
    for (std::size_t index = 0; index < count; ++index) {
      const int code = type_of(&op, index);
      types_.push_back(code == 0 ? ElementType::kUndefined : element_type_from_ort(code));
      const auto kind = kind_of == nullptr ? INPUT_OUTPUT_REQUIRED : kind_of(&op, index);
      is_variadic_ = kind == INPUT_OUTPUT_VARIADIC;
      if (kind == INPUT_OUTPUT_REQUIRED) {
        required_.push_back(index);
      }
    }
  }

  std::vector<ElementType> types_;
  std::vector<std::size_t> required_;
  bool is_variadic_ = false;
};

/// Throws unless the operator takes the node's opset and its inputs.
void expect_fit(const OrtCustomOp& op, const ops::Setup& setup) {
  if (op.version >= kFirstWithOpsets && op.GetStartVersion != nullptr &&
      op.GetEndVersion != nullptr &&
      (setup.opset() < op.GetStartVersion(&op) || setup.opset() > op.GetEndVersion(&op))) {
    fail(ErrorCode::kUnsupported, "its library has it for opsets {} to {}, and not for {}",
         op.GetStartVersion(&op), op.GetEndVersion(&op), setup.opset());
  }
  const Parameters inputs = Parameters::inputs_of(op);
  setup.expect_inputs(0, inputs.most());
  for (const std::size_t index : inputs.required()) {
    setup.input_type(index);
  }
  for (std::size_t index = 0; index < std::min(setup.input_count(), inputs.most()); ++index) {
    if (inputs.type(index) != ElementType::kUndefined) {
      setup.optional_input(index, {inputs.type(index)});
    }
  }
}

/// A library may have one operator for each type or opset, all of one name.
const OrtCustomOp& choose(std::span<const OrtCustomOp* const> candidates, const ops::Setup& setup) {
  for (const OrtCustomOp* op : candidates.first(candidates.size() - 1)) {
    try {
      expect_fit(*op, setup);
      return *op;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the last one's fault is reported.
    }
  }
  expect_fit(*candidates.back(), setup);
  return *candidates.back();
}

/// An output of no fixed type has the one that the model declares, or else that of the first input
/// of no fixed type.
Type type_of_output(const OrtCustomOp& op, const ops::Setup& setup, std::size_t output,
                    const Type& declared) {
  if (const ElementType fixed = Parameters::outputs_of(op).type(output);
      fixed != ElementType::kUndefined) {
    return Type::tensor(fixed);
  }
  if (declared.is_tensor()) {
    return declared;
  }
  const Parameters inputs = Parameters::inputs_of(op);
  for (std::size_t index = 0; index < setup.input_count(); ++index) {
    if (setup.has_input(index) && inputs.type(index) == ElementType::kUndefined) {
      return Type::tensor(setup.input(index));
    }
  }
  fail(ErrorCode::kInvalidModel, "neither its library nor the model gives output {} a type",
       output);
}

class CustomOperator final : public ops::DynamicOperator {
 public:
  CustomOperator(ops::Setup& setup, const OrtCustomOp& op, OrtKernelInfo info)
      : op_(op), info_(std::move(info)) {
    describe_node(setup);
    setup.takes_halves();
    setup.is_random();
    call_library(ErrorCode::kInvalidModel, [&]() -> OrtStatus* {
      if (op.version >= kFirstWithStatuses && op.KernelCompute == nullptr) {
        return op.CreateKernelV2(&op, &table(), &info_, &kernel_);
      }
      kernel_ = op.CreateKernel(&op, &table(), &info_);
      return nullptr;
    });
  }
  ~CustomOperator() override { op_.KernelDestroy(kernel_); }

  void run(ops::Context& context) const override {
    OrtKernelContext own = {info_, context.threads()};
    own.outputs.resize(context.output_count());
    for (std::size_t index = 0; index < context.input_count(); ++index) {
      own.inputs.push_back(context.has_input(index)
                               ? std::optional(wrap(context.input_value(index)))
                               : std::nullopt);
    }
    call_library(ErrorCode::kRunFailed, [&]() -> OrtStatus* {
      if (op_.version >= kFirstWithStatuses && op_.KernelCompute == nullptr) {
        return op_.KernelComputeV2(kernel_, &own);
      }
      op_.KernelCompute(kernel_, &own);
      return nullptr;
    });
    for (std::size_t index = 0; index < own.outputs.size(); ++index) {
      if (own.outputs[index]) {
        context.set_output(index, unwrap(*own.outputs[index]));
      } else if (!info_.outputs[index].name.empty()) {
        fail(ErrorCode::kRunFailed, "its library did not give output {}", index);
      }
    }
  }

 private:
  void describe_node(ops::Setup& setup) {
    const Node& node = setup.node();
    const Graph& graph = *setup.graph();
    const auto info_of = [&](ValueId id) {
      return id == kNoValue ? ValueInfo() : static_cast<const ValueInfo&>(graph.values[id]);
    };
    info_.node_name = node.name;
    info_.opset = node.opset;
    info_.attributes = node.attributes;
    for (const auto& [name, attribute] : node.attributes) {
      setup.ignore(name);
    }
    for (const ValueId input : node.inputs) {
      info_.inputs.push_back(info_of(input));
      const bool is_constant = input != kNoValue && graph.values[input].constant &&
                               std::ranges::count(graph.inputs, input) == 0;
      info_.constants.push_back(
          is_constant ? std::optional(wrap(aligned(*graph.values[input].constant))) : std::nullopt);
    }
    const std::size_t most = Parameters::outputs_of(op_).most();
    for (std::size_t index = 0; index < node.outputs.size(); ++index) {
      ValueInfo& output = info_.outputs.emplace_back(info_of(node.outputs[index]));
      if (setup.has_output(index) && index < most) {
        output.type = type_of_output(op_, setup, index, output.type);
        setup.set_output(index, output.type);
      }
    }
  }

  const OrtCustomOp& op_;
  OrtKernelInfo info_;
  void* kernel_ = nullptr;
};

bool runs_on_cpu(const OrtCustomOp& op) {
  const char* provider =
      op.GetExecutionProviderType == nullptr ? nullptr : op.GetExecutionProviderType(&op);
  return provider == nullptr || std::string_view(provider) == "CPUExecutionProvider";
}

/// Fusions look at a node's op_type, and must not take another domain's Gelu for ONNX's.
void hide_from_fusions(ops::Upgrade& upgrade) {
  upgrade.node().op_type = qualified_op_type(upgrade.node());
  upgrade.node().domain.clear();
}

std::unique_ptr<ops::Operator> refuse_replacement(ops::Setup& /*setup*/) {
  fail(ErrorCode::kUnsupported, "a custom operator cannot take the place of one of samebit's own");
}

void call_registration(OrtSessionOptions& options, const std::string& library, const char* name) {
  const auto add_domains = reinterpret_cast<RegisterCustomOpsFn>(load_function(library, name));
  call_library(ErrorCode::kInvalidArgument, [&] { return add_domains(&options, api_base()); });
}

void register_library(OrtSessionOptions& options, std::string_view library) {
  if (library.empty()) {
    fail(ErrorCode::kInvalidArgument, "the library's path is empty");
  }
  call_registration(options, options.custom_libraries.emplace_back(library), "RegisterCustomOps");
}

}  // namespace

std::shared_ptr<const Environment> environment_with(const OrtSessionOptions& options) {
  using Name = std::pair<std::string, std::string>;
  std::map<Name, std::vector<const OrtCustomOp*>> operators;
  for (const std::shared_ptr<const CustomDomain>& domain : options.custom_domains) {
    for (const OrtCustomOp* op : domain->operators) {
      if (runs_on_cpu(*op)) {
        operators[{domain->name, op->GetName(op)}].push_back(op);
      }
    }
  }
  const std::shared_ptr<const Environment> shared = Environment::shared();
  auto environment = std::make_shared<Environment>(*shared);
  environment->base = shared;
  environment->custom_libraries = options.custom_libraries;
  for (const auto& [name, candidates] : operators) {
    const Node node = {.op_type = name.second, .domain = name.first};
    if (shared->registry.find(node) != nullptr) {
      environment->registry.add(qualified_op_type(node), refuse_replacement);
      continue;
    }
    const OrtKernelInfo info = {
        .domain = node.domain, .op_type = node.op_type, .entries = options.entries};
    const auto create = [versions = candidates, info](ops::Setup& setup) {
      return std::make_unique<CustomOperator>(setup, choose(versions, setup), info);
    };
    environment->registry.add_entry(qualified_op_type(node),
                                    {.create = create, .upgrade = hide_from_fusions});
    environment->custom_operators.push_back(qualified_op_type(node));
  }
  return environment;
}

std::shared_ptr<const Environment> load_custom_operators(std::span<const std::string> libraries) {
  OrtSessionOptions options;
  for (const std::string& library : libraries) {
    register_library(options, library);
  }
  return environment_with(options);
}

void install_custom_operators(OrtApi& api) {
  using Options = OrtSessionOptions;
  define<&OrtApi::CreateCustomOpDomain>(api, [](std::string_view name) {
    return std::make_unique<OrtCustomOpDomain>(std::make_shared<CustomDomain>(
        CustomDomain{.name = std::string(name == "ai.onnx" ? "" : name)}));
  });
  define<&OrtApi::CustomOpDomain_Add>(api, [](OrtCustomOpDomain& domain, const OrtCustomOp& op) {
    domain.contents->operators.push_back(&op);
  });
  define<&OrtApi::ReleaseCustomOpDomain>(api, destroy<OrtCustomOpDomain>);
  define<&OrtApi::AddCustomOpDomain>(api, [](Options& options, const OrtCustomOpDomain& domain) {
    options.custom_domains.push_back(domain.contents);
  });
  define<&OrtApi::RegisterCustomOpsLibrary_V2>(api, register_library);
  define<&OrtApi::RegisterCustomOpsLibrary>(api, [](Options& options, std::string_view library) {
    register_library(options, library);
    return load_library(std::string(library));  // The caller closes this handle.
  });
  define<&OrtApi::RegisterCustomOpsUsingFunction>(api, [](Options& options, std::string_view name) {
    call_registration(options, "", std::string(name).c_str());
  });
}

}  // namespace samebit::ort
