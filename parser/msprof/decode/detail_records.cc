#include "parser/msprof/decode/detail_records.h"

#include <string>

namespace opblame::parser::msprof {

absl::Status ForEachCaptureOp(const Folder& host, Problems& problems,
                              const std::function<void(const CaptureOpInfo&, Place)>& visit) {
  constexpr size_t kHeaderSize = 24;
  for (const Segment& segment :
       SplitIntoSegments(host.SlicesOf(CaptureOpInfo::kFamily), problems)) {
    // A graph is described once, so the family is small.
    std::string data(segment.size(), '\0');
    if (absl::Status status = segment.Read(0, data); !status.ok()) return status;
    const bool is_variable = segment.first_slice().series.find(".variable.") != std::string::npos;
    const auto size_at = [&](size_t at) -> size_t {  // 0 if no whole record is there.
      const Bytes bytes(data.data() + at);
      if (data.size() - at < kHeaderSize || bytes.U16(0) != kAdditionalFraming.magic ||
          !kAdditionalFraming.looks_typical(bytes)) {
        return 0;
      }
      const size_t size = is_variable ? kHeaderSize + bytes.U32(12) : kAdditionalFraming.size;
      return size >= CaptureOpInfo::kSizeWithoutTensors && size <= data.size() - at ? size : 0;
    };
    for (size_t at = 0; at < data.size();) {
      if (const size_t size = size_at(at); size > 0) {
        visit(CaptureOpInfo(Bytes(data.data() + at), size), segment.PlaceOf(at));
        at += size;
        continue;
      }
      problems.Add("bad_record", segment.PlaceOf(at), "a record is damaged or incomplete");
      while (at < data.size() && size_at(at) == 0) ++at;
    }
  }
  return absl::OkStatus();
}

}  // namespace opblame::parser::msprof
