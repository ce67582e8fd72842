// What the names of events mean.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace opblame::parser::kineto {

// An event's name as UTF-8. The rest of this file takes decoded names.
std::string DecodeName(std::string_view raw);

// "path(line): function". The line is the function's first, except in an event of Category::kLine.
struct PythonFrame {
  std::string_view file;
  int32_t line = 0;
  std::string_view function;
};

// A call of a function that is written in C. Its name has its object's address, so few are alike.
inline bool IsBuiltin(std::string_view name) { return name.starts_with("<built-in"); }

// Nothing for a builtin or a module call.
std::optional<PythonFrame> ParseFrame(std::string_view name);

// Whether the file is PyTorch's, Triton's, generated, or in the standard library. Paths have lost
// their part of sys.path, so only names can tell.
bool IsFramework(std::string_view file);

// Whether the frame runs a checkpointed function again.
bool IsRecomputation(const PythonFrame& frame);

// What a frame, or the name of an annotation or Python event, says that the host is busy with.
enum class Chore : uint8_t { kNone, kLoadingData, kCompiling, kCollectingGarbage };

Chore ChoreOf(const PythonFrame& frame);
Chore ChoreOf(std::string_view name);

// "nn.Module: Linear_3". The number counts instances of the class, in order of first call.
// `opblame profile` writes "nn.Module: /blocks/1/up (Linear)", whose instance is the path.
struct ModuleCall {
  std::string_view instance;
  std::string_view class_name;
};

std::optional<ModuleCall> ParseModuleCall(std::string_view name);

// Of an operator or an annotation.
enum class HostKind : uint8_t {
  kOther,  // An annotation of the user's; or among operators, a Python autograd.Function.
  kAten,
  kLibraryOperator,  // NAMESPACE::NAME.
  kWrapper,          // PyTorch's own, around other operators.
  kNodeWrapper,      // The same in the backward pass.
  kBuiltinNode,      // Of autograd.
  kCustomNode,
  kStep,
  kServingStep,  // An annotation with which vLLM or SGLang marks one.
  kOptimizer,
};

HostKind KindOfHostEvent(std::string_view name);

// Of a call to the GPU's runtime.
enum class RuntimeKind : uint8_t {
  kOther,
  kKernelLaunch,
  kCopy,
  kGraphLaunch,
  kBeginCapture,
  kEndCapture,
  kSync,
  kAllocation,
};

RuntimeKind KindOfRuntimeCall(std::string_view name);

// Whether a GPU kernel, or on a CPU an operator or annotation, moves data between ranks.
bool IsCollectiveKernel(std::string_view name);
bool IsCollectiveOnHost(std::string_view name);

}  // namespace opblame::parser::kineto
