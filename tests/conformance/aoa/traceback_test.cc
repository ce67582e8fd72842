#include "trace/traceback.h"

#include <gtest/gtest.h>

#include "tests/conformance/aoa/cases.h"

namespace opblame::trace {
namespace {

using testing::Json;
using testing::Text;
using testing::Texts;

Traceback::Error ErrorOf(const Json& json, const char* message_key) {
  return {{Text(json["stage"]), Text(json["error_type"]), Text(json[message_key])},
          Texts(json["chain"])};
}

void Replay(const Json& call, Traceback& traceback) {
  const std::string name = Text(call["call"]);
  if (name == "register_roots") {
    traceback.RegisterRoots(Texts(call["expressions"]));
  } else if (name == "record_children") {
    traceback.RecordChildren(Text(call["parent"]), Texts(call["children"]),
                             Text(call["macro_name"]));
  } else if (name == "add_error") {
    traceback.AddError(ErrorOf(call, "error_message"));
  } else if (name == "build_chain") {
    EXPECT_EQ(traceback.BuildChain(Text(call["expr"])), Texts(call["result"]));
  } else {
    EXPECT_EQ(name, "format_traceback");
    EXPECT_EQ(traceback.Format(), Text(call["result"]));
  }
}

TEST(TracebackConformance, EveryCaseMatchesByteForByte) {
  SKIP_WITHOUT_SHARED_DATA();
  for (const Json& test : testing::ReadCases("traceback_cases.jsonl")) {
    SCOPED_TRACE(Text(test["name"]));
    Traceback traceback;
    for (const Json& call : test["calls"].GetArray()) Replay(call, traceback);
    std::vector<Traceback::Error> expected;
    for (const Json& record : test["records"].GetArray())
      expected.push_back(ErrorOf(record, "message"));
    EXPECT_EQ(traceback.errors(), expected);
  }
}

}  // namespace
}  // namespace opblame::trace
