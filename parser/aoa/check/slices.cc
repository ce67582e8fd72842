#include "parser/aoa/check/slices.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include "parser/aoa/syntax/bounds.h"

namespace opblame::parser::aoa {
namespace {

// A box of a value that is still to be traced, and where it ends up.
struct Request {
  ValueId value;
  Box from;
  Box to;
  std::vector<uint32_t> axes;  // As in `Piece`.
  bool is_reshaped = false;
  size_t depth = 0;  // How many values lie between it and the result.
};

// Depth first, with a stack of its own: a chain of renames may be as long as the rules.
class Tracer {
 public:
  explicit Tracer(const Session& session) : session_(session), flow_(session.flow) {}

  absl::StatusOr<std::vector<Piece>> Trace(Request request) {
    has_shape_ = flow_.ShapeOf(flow_.values[request.value]).has_value();
    pending_.push_back(std::move(request));
    while (!pending_.empty()) {
      Request next = std::move(pending_.back());
      pending_.pop_back();
      if (absl::Status status = Follow(std::move(next)); !status.ok()) return status;
      if (pieces_.size() > kMaxPieces) {
        return absl::ResourceExhaustedError(fmt::format("it has more than {} pieces", kMaxPieces));
      }
    }
    return std::move(pieces_);
  }

 private:
  // Follows single inputs as far as a source or a concatenation.
  absl::Status Follow(Request request) {
    path_.resize(request.depth);
    for (;; request.value = flow_.values[request.value].input) {
      const Value& value = flow_.values[request.value];
      if (value.op == Op::kBroken)
        return absl::FailedPreconditionError("a rule that makes it has an error");
      // Without boxes to tell them apart, two ways to one value are the same piece.
      if (!has_shape_ && !visited_.insert(request.value).second) return absl::OkStatus();
      if (value.op == Op::kSource) {
        AddPiece(value, std::move(request));
        return absl::OkStatus();
      }
      path_.push_back(&value);
      if (value.op == Op::kConcat) return Fork(value, request);
      if (has_shape_ && !StepBack(value, request)) return PartOfReshape();
    }
  }

  static absl::Status PartOfReshape() {
    return absl::UnimplementedError("opblame follows `reshape=` only for one whole slice");
  }

  // Restates the request in terms of the value's input. False if that cannot be done.
  bool StepBack(const Value& value, Request& request) const {
    const Shape shape = *flow_.ShapeOf(value);
    if (value.op == Op::kSlice) {
      request.from.offset[value.detail] += value.position * shape[value.detail];
    } else if (value.op == Op::kPermute) {
      const std::vector<uint32_t>& axes = flow_.permutations[value.detail].axes;
      const auto undo = [&](auto& list) {
        const auto permuted = list;
        for (size_t i = 0; i < list.size(); ++i) list[axes[i]] = permuted[i];
      };
      undo(request.from.offset);
      undo(request.from.shape);
      undo(request.axes);
    } else if (value.op == Op::kReshape) {
      if (request.from != WholeBox(shape)) return false;
      request.from = WholeBox(*flow_.ShapeOf(flow_.values[value.input]));
      request.axes.clear();
      request.is_reshaped = true;
    }
    return true;
  }

  // Queues the operands that overlap the request, so that the first is taken first.
  absl::Status Fork(const Value& concat, Request& request) {
    const std::span<const Part> parts = flow_.PartsOf(concat);
    const size_t first = pending_.size();
    request.depth = path_.size();
    if (!has_shape_) {
      for (const Part& part : parts) pending_.emplace_back(request).value = part.value;
    } else {
      const uint32_t axis = concat.detail;
      const int64_t begin = request.from.offset[axis];
      const int64_t end = begin + request.from.shape[axis];
      auto part = std::ranges::upper_bound(parts, begin, {}, &Part::end);
      for (int64_t at = begin; at < end; at = part++->end) {
        const int64_t size = std::min(end, part->end) - at;
        if (size == 0) continue;
        Request& share = pending_.emplace_back(request);
        share.value = part->value;
        share.from.offset[axis] = at - (part == parts.begin() ? 0 : part[-1].end);
        share.from.shape[axis] = size;
        if (size == end - begin) continue;
        if (request.is_reshaped) return PartOfReshape();
        share.to.offset[request.axes[axis]] += at - begin;
        share.to.shape[request.axes[axis]] = size;
      }
    }
    std::ranges::reverse(std::span(pending_).subspan(first));
    return absl::OkStatus();
  }

  void AddPiece(const Value& source, Request request) {
    const Program& program = session_.program;
    Piece piece{.source = std::string(program.names[source.name]),
                .from = std::move(request.from),
                .to = std::move(request.to),
                .axes = std::move(request.axes)};
    Name dtype = source.dtype;
    for (const Value* step : std::views::reverse(path_)) {
      const Value& value = *step;
      if (value.op == Op::kCast) {
        dtype = value.dtype;
        piece.operations.emplace_back(program.names[dtype]);
      } else if (value.op == Op::kPermute) {
        piece.operations.push_back(flow_.permutations[value.detail].text);
      } else if (value.op == Op::kReshape) {
        piece.operations.push_back(
            fmt::format("reshape:[{}]", fmt::join(flow_.ShapeOf(value).value_or(Shape()), ", ")));
      }
      const int rule = static_cast<int>(program.lines[flow_.statements[value.statement].line].rule);
      if (piece.rules.empty() || piece.rules.back() != rule) piece.rules.push_back(rule);
    }
    if (dtype != kNone) piece.dtype = program.names[dtype];
    pieces_.push_back(std::move(piece));
  }

  const Session& session_;
  const Dataflow& flow_;
  bool has_shape_ = false;
  std::vector<Request> pending_;
  std::vector<const Value*> path_;  // From the result back.
  absl::flat_hash_set<ValueId> visited_;
  std::vector<Piece> pieces_;
};

bool Contains(Shape shape, const Box& box) {
  if (box.offset.size() != shape.size() || box.shape.size() != shape.size()) return false;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (box.offset[axis] < 0 || box.shape[axis] < 0 ||
        box.shape[axis] > shape[axis] - box.offset[axis]) {
      return false;
    }
  }
  return true;
}

}  // namespace

Box WholeBox(Shape shape) {
  return {std::vector<int64_t>(shape.size()), {shape.begin(), shape.end()}};
}

absl::StatusOr<std::vector<Piece>> TraceSlices(const Session& session, ValueId value,
                                               const Box* region) {
  Request request{value};
  if (const std::optional<Shape> shape = session.flow.ShapeOf(session.flow.values[value])) {
    request.from = request.to = region != nullptr ? *region : WholeBox(*shape);
    if (!Contains(*shape, request.from)) {
      return absl::OutOfRangeError(
          fmt::format("the region is not within [{}]", fmt::join(*shape, ", ")));
    }
    if (std::ranges::count(request.from.shape, 0) > 0) return std::vector<Piece>();
    request.axes.resize(shape->size());
    std::iota(request.axes.begin(), request.axes.end(), 0);
  }
  return Tracer(session).Trace(std::move(request));
}

}  // namespace opblame::parser::aoa
