// What a TensorRT layer's name and metadata say about where it came from.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace opblame::parser::tensorrt {

// A node of the network that went into a layer.
struct Member {
  std::string name;
  std::string op_type;    // "Conv" for "Conv_9" or "/stem/Conv". Empty if the name does not say.
  std::string module;     // "layer1/0/conv1", from its own name or from the layer's weight.
  bool invented = false;  // The ONNX importer or the builder added it beside the user's nodes.
};

// MembersOfName("conv1.weight + Conv_9 + PWN(Clip_16)") has "conv1.weight", "Conv_9", "Clip_16".
std::vector<Member> MembersOfName(std::string_view name);

// MembersOfMetadata("[ONNX Layer: /a/Conv]\x1E[ONNX Layer: /a/Relu]") has "/a/Conv", "/a/Relu".
std::vector<Member> MembersOfMetadata(std::string_view metadata);

// For "Reformatting CopyNode for Input Tensor 0 to X", "X". For other names, empty.
std::string_view CopyTarget(std::string_view name);

// Whether the builder made the layer for its own ends: a copy, or a computation of shapes.
bool IsInserted(std::string_view name);

// Whether the name is such as "{ForeignNode[A...B]}", which gives only the ends of a range of
// nodes.
bool IsRange(std::string_view name);

// `name` without the counters that change when a network is exported again. Numbers that are part
// of a module's path stay: "layer1.0.weight + Conv_22" gives "layer1.0.weight + Conv".
std::string WithoutCounters(std::string_view name);

// Myelin ends its names in a mark such as "_myl0_1", and so the last member of each has it.
std::string_view WithoutMyelinMark(std::string_view name);

}  // namespace opblame::parser::tensorrt
