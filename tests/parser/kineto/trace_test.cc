// All inputs here are synthetic.
#include "parser/kineto/trace.h"

#include <set>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "tests/support/status_matchers.h"

namespace opblame::parser::kineto {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::FieldsAre;
using ::testing::IsEmpty;

std::string Slice(std::string_view category, std::string_view name,
                  std::string_view rest = R"("ts": 1, "dur": 2)") {
  return fmt::format(R"({{"ph": "X", "cat": "{}", "name": "{}", {}}})", category, name, rest);
}

class KinetoTest : public ::testing::Test {
 protected:
  void Read(const std::vector<std::string>& slices, std::string_view members = "") {
    const auto keep = [&](Event event) {
      for (std::string_view* text : {&event.name, &event.process, &event.thread, &event.kernel,
                                     &event.input_dims, &event.input_types})
        *text = *texts_.emplace(*text).first;
      events.push_back(event);
    };
    const std::string json =
        fmt::format(R"({{"traceEvents": [{}]{}}})", fmt::join(slices, ",\n"), members);
    header = testing::Unwrap(ReadTrace(File::InMemory("trace.json", json), keep, problems));
  }

  std::vector<Event> events;
  Header header;
  Problems problems;

 private:
  std::set<std::string> texts_;
};

TEST_F(KinetoTest, IsNotAnyChromeTrace) {
  EXPECT_FALSE(IsTrace(File::InMemory("t", R"([{"ph": "X", "cat": "cpu_op"}])")));
  EXPECT_TRUE(IsTrace(File::InMemory("t", R"({"schemaVersion": 1, "traceEvents": []})")));
  EXPECT_FALSE(IsTrace(File::InMemory("t", R"({"displayTimeUnit": "ns", "traceEvents": []})")));
}

TEST_F(KinetoTest, ReadsAnEventToTheNanosecond) {
  Read({Slice("cpu_op", "MmBackward0",
              R"("pid": 4, "tid": "main", "ts": 1790857026000000.001, "dur": 2.5, "args": {
                 "External id": 7.0, "Sequence number": 0, "Fwd thread id": 1,
                 "Input Dims": [[2, 3]]})")});
  const Event& event = events.at(0);
  EXPECT_EQ(event.process, "4");
  EXPECT_EQ(event.thread, "main");
  EXPECT_EQ(event.start_ns, 1'790'857'026'000'000'001);
  EXPECT_EQ(event.duration_ns, 2500);
  EXPECT_EQ(event.external_id, 7);
  EXPECT_EQ(event.sequence, 0);
  EXPECT_TRUE(event.is_backward);
  EXPECT_EQ(event.input_dims, "[[2, 3]]");
}

TEST_F(KinetoTest, KnowsOldCategoriesAndLeavesOutWhatIsNoWork) {
  using enum Category;
  Read({Slice("Operator", "aten::mm"), Slice("Operator", "ProfilerStep#1"), Slice("Runtime", "r"),
        Slice("Kernel", "k"), Slice("Memset", "m"), Slice("cuda_driver", "d"),
        Slice("gpu_user_annotation", "ProfilerStep#1"), Slice("cuda_sync", "s"),
        R"({"ph": "f", "cat": "ac2g", "id": 3, "ts": 1})",
        R"({"ph": "f", "cat": "fwdbwd", "id": 3, "ts": 1})"});
  std::vector<Category> categories;
  std::ranges::transform(events, std::back_inserter(categories), &Event::category);
  EXPECT_THAT(categories, ElementsAre(kOperator, kAnnotation, kRuntime, kKernel, kCopy, kRuntime,
                                      kLinkToBackward));
  EXPECT_THAT(problems.list(), IsEmpty());
}

TEST_F(KinetoTest, CountsEventsWithoutUsableTimes) {
  Read({Slice("cpu_op", "unfinished", R"("ts": 1, "dur": -1)"), Slice("cpu_op", "a", R"("ts": 1)"),
        Slice("cpu_op", "b", R"("ts": 1e30, "dur": 1)"),
        Slice("kernel", "brief", R"("ts": 1, "dur": 0)")});
  EXPECT_THAT(events, ElementsAre(Field(&Event::name, "brief")));
  ASSERT_THAT(problems.list(), ElementsAre(Field(&Problem::kind, "bad_event")));
  EXPECT_EQ(problems.list()[0].count, 3);
}

TEST_F(KinetoTest, KeepsAnEventWhoseNameIsNotEscaped) {
  Read({Slice("user_annotation", R"(say "hi" now)")});
  EXPECT_THAT(events, ElementsAre(Field(&Event::name, R"(say "hi" now)")));
  EXPECT_THAT(problems.list(), ElementsAre(Field(&Problem::kind, "bad_json")));
}

TEST_F(KinetoTest, TheHeaderMayFollowTheEvents) {
  Read({}, R"(, "distributedInfo": {"backend": "nccl", "rank": 3}, "host_name": "node",
              "deviceProperties": [{"name": "H100"}, {"name": "T4"}])");
  EXPECT_THAT(header, FieldsAre(3, "node", "H100", true, false, "", 0, std::nullopt));
}

}  // namespace
}  // namespace opblame::parser::kineto
