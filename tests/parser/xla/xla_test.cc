// All inputs here are synthetic.
#include <gtest/gtest.h>

#include "parser/xla/origin.h"
#include "parser/xla/programs.h"
#include "tests/support/status_matchers.h"

namespace opblame::parser::xla {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::IsEmpty;
using ::testing::Pair;
using testing::Unwrap;

std::string Varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes += static_cast<char>(value);
}
std::string Int(int field, uint64_t value) { return Varint(field << 3) + Varint(value); }
std::string Bytes(int field, const std::string& bytes) {
  return Varint(field << 3 | 2) + Varint(bytes.size()) + bytes;
}

enum StatId : uint8_t { kHloOp = 1, kProgramId, kHloProto, kHloModule, kCorrelation, kStep };

std::string Plane(const std::string& name, const std::string& contents) {
  std::string stats;
  int id = 1;
  for (const char* stat :
       {"hlo_op", "program_id", "Hlo Proto", "hlo_module", "correlation_id", "step_num"}) {
    stats += Bytes(5, Int(1, id++) + Bytes(2, Bytes(2, stat)));
  }
  return Bytes(1, Bytes(2, name) + contents + stats);
}
std::string Line(const std::string& name, const std::string& events) {
  return Bytes(3, Bytes(2, name) + events);
}
std::string Metadata(uint64_t id, const std::string& fields) {
  return Bytes(4, Int(1, id) + Bytes(2, fields));
}
std::string Event(int id, int64_t ps, const std::string& fields = "") {
  return Bytes(4, Int(1, id) + Int(3, ps) + fields);
}
std::string StartAt(int64_t ns) { return Int(2, ns * 1000); }
std::string Stat(StatId id, uint64_t value) { return Bytes(4, Int(1, id) + Int(3, value)); }
std::string OpStats(const std::string& op, uint64_t program) {
  return Bytes(4, Int(1, kHloOp) + Bytes(5, op)) + Stat(kProgramId, program) +
         Bytes(4, Int(1, kHloModule) + Bytes(5, "jit_f"));
}

// A loop around one fusion of a `tanh`.
std::string ModulePlane(uint64_t program) {
  const auto instruction = [](const char* name, const char* opcode, const std::string& rest = "") {
    return Bytes(2, Bytes(1, name) + Bytes(2, opcode) + rest);
  };
  const std::string module =
      Bytes(1, "jit_f") + Int(6, 30) +
      Bytes(3, Int(5, 10) + instruction("p", "parameter") +
                   instruction("tanh.1", "tanh", Bytes(7, Bytes(3, "m.py") + Int(4, 7)))) +
      Bytes(3, Int(5, 20) + instruction("fusion.1", "fusion", Bytes(38, Varint(10)))) +
      Bytes(3, Int(5, 30) + instruction("while.1", "while", Int(38, 20)));
  return Plane("/host:metadata",
               Metadata(program, Bytes(5, Int(1, kHloProto) + Bytes(6, Bytes(1, module)))));
}

template <typename... Ps>
auto Last(Ps... ps) {
  return ElementsAre(Field(&xla::Event::duration_ps, ps)...);
}

class XlaTest : public ::testing::Test {
 protected:
  Programs Read(const std::vector<std::string>& contents) {
    std::vector<File> files;
    files.reserve(contents.size());
    for (const std::string& bytes : contents)
      files.push_back(File::InMemory(std::to_string(files.size()), bytes));
    return Unwrap(ReadPrograms(files, problems));
  }

  static const Instruction& InstructionOf(const Program& program, size_t kernel) {
    const Kernel& found = program.kernels.at(kernel);
    return program.module.computations[found.computation].instructions[found.instruction];
  }

  Problems problems;
};

TEST_F(XlaTest, ATpuCountsOnlyItsOpsAndNoLoopTwice) {
  constexpr uint64_t kProgram = 0xF000'0000'0000'0001;
  const std::string id = Bytes(5, Int(1, kProgramId) + Int(3, kProgram));
  const std::string contents =
      Line("XLA Modules", Event(1, 999)) +
      Line("XLA Ops", Event(2, 35) + Event(1, 10) + Event(1, 20)) +
      Metadata(1, Bytes(2, "%fusion.1 = f32[] fusion()") + Bytes(4, "fusion.1") + id) +
      Metadata(2, Bytes(2, "%while.1 = () while()") + id);
  const Programs read =
      Read({Plane("/device:TPU:3", contents) + Plane("/device:TPU:3 SparseCore 0", contents) +
            ModulePlane(kProgram)});
  EXPECT_THAT(problems.list(), IsEmpty());
  const Program& program = read.programs.at(0);
  ASSERT_EQ(program.kernels.size(), 1);
  EXPECT_THAT(program.kernels[0].times, ElementsAre(Pair(3, Last(10, 20))));
  const auto members = MembersOf(program.module, InstructionOf(program, 0));
  ASSERT_EQ(members.size(), 1);
  EXPECT_EQ(program.module.frames[*members[0]->frame].line, 7);
  EXPECT_EQ(read.spans.at(3).program_runs.size(), 1);
}

const std::string kGpuProfile =
    ModulePlane(5) + ModulePlane(6) +
    Plane("/host:CPU",
          Line("python", Event(1, 999, OpStats("fusion.1", 6))) + Metadata(1, Bytes(2, "launch"))) +
    Plane("/device:GPU:0", Line("Stream #1", Event(1, 10, OpStats("fusion.1", 6)) + Event(1, 4)) +
                               Line("XLA Ops", Event(1, 999, OpStats("fusion.1", 6))) +
                               Metadata(1, Bytes(2, "k")));

TEST_F(XlaTest, GpusJoinByProgramIdAndHostsNumberTheirDevicesOn) {
  const Programs read = Read({kGpuProfile, kGpuProfile});
  ASSERT_EQ(read.programs.size(), 2);
  EXPECT_THAT(read.programs[0].kernels.at(0).times, IsEmpty());
  const auto once = Last(10);
  EXPECT_THAT(read.programs[1].kernels.at(0).times, ElementsAre(Pair(0, once), Pair(1, once)));
  EXPECT_THAT(read.unjoined, ElementsAre(Field(&Unjoined::name, "k")));
}

TEST_F(XlaTest, AGpuEventHasTheTimeOfItsLaunchAndTheHostsSteps) {
  const std::string op = OpStats("fusion.1", 6);
  const Programs read = Read(
      {ModulePlane(6) +
       Plane("/host:CPU", Line("python", Event(1, 40'000, StartAt(10) + Stat(kStep, 0)) +
                                             Event(1, 1000, StartAt(20) + Stat(kCorrelation, 7))) +
                              Metadata(1, Bytes(2, "host"))) +
       Plane("/device:GPU:0",
             Line("Stream #1", Event(1, 5, StartAt(70) + op + Stat(kCorrelation, 7)) +
                                   Event(1, 6, StartAt(80) + op + Stat(kCorrelation, 8))) +
                 Metadata(1, Bytes(2, "k")))});
  EXPECT_THAT(read.programs.at(0).kernels.at(0).times.at(0),
              ElementsAre(xla::Event{70, 5, 20}, xla::Event{80, 6, 80}));
  EXPECT_THAT(read.spans.at(0).steps, ElementsAre(::testing::FieldsAre("", 10, 50)));
}

TEST_F(XlaTest, SurvivesACutOrAChangedByteAnywhere) {
  for (size_t at = 0; at < kGpuProfile.size(); ++at) {
    Read({kGpuProfile.substr(0, at)});
    std::string changed = kGpuProfile;
    changed[at] ^= '\x91';
    Read({changed});
  }
  problems = {};
  EXPECT_EQ(Read({kGpuProfile.substr(0, kGpuProfile.size() - 200)}).programs.size(), 2);
  EXPECT_EQ(problems.list().at(0).kind, "cut_off");
}

std::string Text(int shift) {
  return R"(HloModule jit_f, entry_computation_layout={()->f32[]}

FileNames
1 "/my dir/caf\303\251.py"
2 "/env/site-packages/flax/linen/linear.py"

FunctionNames
1 "forward"

FileLocations
1 {file_name_id=1 function_name_id=1 line=3 end_line=9}
2 {file_name_id=2 function_name_id=1 line=80}

StackFrames
1 {file_location_id=1 parent_frame_id=)" +
         std::to_string(shift) + R"(}
2 {file_location_id=2 parent_frame_id=)" +
         std::to_string(1 + shift) + R"(}

%sum (a: f32[], b: f32[]) -> f32[] {
  ROOT %add = f32[] add(%a, %b)
}

fused {
  p = f32[2]{0:T(128)} parameter(0)
  ROOT r = (f32[], /*index=1*/f32[]) reduce(p, p), to_apply=sum, metadata={op_name="f/a, calls=\"b\"" stack_frame_id=2}
}

ENTRY %main () -> f32[] {
  %c = f32[2]{0} constant({1, 2})
  %fusion.1 = f32[] fusion(f32[2]{0} %c), kind=kLoop, calls=%fused, backend_config={"a":"}"}
  ROOT %copy = f32[] copy(%fusion.1), metadata={source_file="m.py" source_line=12}
}
)";
}

TEST_F(XlaTest, TextGivesTheUsersFrameWhicheverWayParentsAreNumbered) {
  for (const int shift : {0, 1}) {
    const Programs read = Read({Text(shift)});
    const Program& program = read.programs.at(0);
    ASSERT_EQ(program.kernels.size(), 2);
    const auto members = MembersOf(program.module, InstructionOf(program, 0));
    ASSERT_EQ(members.size(), 1);
    EXPECT_EQ(members[0]->opcode, "reduce");
    EXPECT_EQ(members[0]->op_name, "f/a, calls=\"b\"");
    const auto frames = UserFrames(program.module, *members[0]->frame);
    ASSERT_EQ(frames.size(), 1);
    EXPECT_EQ(frames[0]->file, "/my dir/café.py");
    EXPECT_EQ(frames[0]->line, 3);
    EXPECT_EQ(program.module.frames[*InstructionOf(program, 1).frame].line, 12);
  }
  EXPECT_THAT(problems.list(), IsEmpty());
}

TEST_F(XlaTest, TextStandsInForAModuleThatTheProfileLacks) {
  const std::string profile = Plane("/host:CPU", Line("t", Event(1, 8, OpStats("fusion.1", 0))) +
                                                     Metadata(1, Bytes(2, "fusion.1")));
  EXPECT_EQ(Read({profile, Text(1)}).programs.at(0).kernels.at(0).times.at(0).at(0).duration_ps, 8);
  EXPECT_THAT(problems.list(), IsEmpty());
  EXPECT_THAT(Read({profile}).unjoined, ElementsAre(Field(&Unjoined::name, "fusion.1")));
  EXPECT_THAT(problems.list(), ElementsAre(Field(&Problem::kind, "unknown_instruction")));
}

TEST_F(XlaTest, CutTextIsCounted) {
  const std::string text = Text(1);
  EXPECT_EQ(Read({text.substr(0, text.find("ROOT %copy"))}).programs.at(0).kernels.size(), 1);
  EXPECT_THAT(problems.list(), ElementsAre(Field(&Problem::kind, "cut_off")));
  for (size_t size = 0; size < text.size(); ++size) Read({text.substr(0, size)});
}

TEST(OriginTest, KeepsOnlyTheScopesThatTheUserNamed) {
  EXPECT_EQ(ScopeOf("jit(f)/transpose(jvp(Net))/while/body/attn/jit(silu)/mul"), "Net/attn");
  EXPECT_EQ(ScopeOf("jit(f)/jvp()/ab,bc->ac/dot_general"), "");
  EXPECT_EQ(PrimitiveOf("jit(f)/pjit[name=a/b]"), "pjit");
}

}  // namespace
}  // namespace opblame::parser::xla
