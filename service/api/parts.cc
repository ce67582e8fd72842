#include "service/api/parts.h"

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace opblame::api {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using Send = std::function<bool(const Message&)>;

constexpr size_t kPartBytes = 1 << 20;

// The field that holds the answer, if `message` is only a choice of answers.
const FieldDescriptor* AnswerField(const Message& message) {
  const auto* choice = message.GetDescriptor()->FindOneofByName("answer");
  return choice == nullptr ? nullptr
                           : message.GetReflection()->GetOneofFieldDescriptor(message, choice);
}

Message& BodyOf(Message& message, const FieldDescriptor* answer) {
  return answer == nullptr ? message : *message.GetReflection()->MutableMessage(&message, answer);
}

class Splitter {
 public:
  Splitter(const Message& whole, const Send& send)
      : part_(whole.New()), answer_(AnswerField(whole)), send_(send) {}

  bool SendList(const Message& source, const FieldDescriptor* field) {
    const auto* reflection = source.GetReflection();
    size_t bytes = 0;
    for (int i = 0, size = reflection->FieldSize(source, field); i < size; ++i) {
      const Message& item = reflection->GetRepeatedMessage(source, field, i);
      reflection->AddMessage(&BodyOf(*part_, answer_), field)->CopyFrom(item);
      bytes += item.ByteSizeLong() + 4;
      if (bytes < kPartBytes && i + 1 < size) continue;
      if (!Flush()) return false;
      bytes = 0;
    }
    return true;
  }

  bool SendText(const Message& source, const FieldDescriptor* field) {
    const std::string whole = source.GetReflection()->GetString(source, field);
    for (std::string_view text = whole; !text.empty();) {
      size_t size = std::min(text.size(), kPartBytes);
      while (size < text.size() && (text[size] & 0xC0) == 0x80)
        ++size;  // Each part is valid UTF-8.
      source.GetReflection()->SetString(&BodyOf(*part_, answer_), field,
                                        std::string(text.substr(0, size)));
      if (!Flush()) return false;
      text.remove_prefix(size);
    }
    return true;
  }

 private:
  bool Flush() {
    const bool is_sent = send_(*part_);
    part_->Clear();
    return is_sent;
  }

  const std::unique_ptr<Message> part_;
  const FieldDescriptor* const answer_;
  const Send& send_;
};

}  // namespace

void SendInParts(Message& whole, const Send& send) {
  if (whole.ByteSizeLong() <= kPartBytes) {
    send(whole);
    return;
  }
  Message& body = BodyOf(whole, AnswerField(whole));
  std::vector<const FieldDescriptor*> long_fields;
  body.GetReflection()->ListFields(body, &long_fields);
  std::erase_if(long_fields, [](const FieldDescriptor* field) {
    const bool is_list = field->is_repeated() && field->message_type() != nullptr;
    return !is_list && field->name() != "rendered";
  });
  const std::unique_ptr<Message> rest(body.New());
  body.GetReflection()->SwapFields(&body, rest.get(), long_fields);
  Splitter splitter(whole, send);
  bool is_open = send(whole);
  for (const FieldDescriptor* field : long_fields) {
    is_open = is_open && (field->is_repeated() ? splitter.SendList(*rest, field)
                                               : splitter.SendText(*rest, field));
  }
}

void PartJoiner::Add(const Message& part) {
  whole_.MergeFrom(part);
  Message& body = BodyOf(whole_, AnswerField(whole_));
  if (const FieldDescriptor* rendered = body.GetDescriptor()->FindFieldByName("rendered")) {
    rendered_ += body.GetReflection()->GetString(body, rendered);
    body.GetReflection()->ClearField(&body, rendered);
  }
}

void PartJoiner::Finish() {
  if (rendered_.empty()) return;
  Message& body = BodyOf(whole_, AnswerField(whole_));
  body.GetReflection()->SetString(&body, body.GetDescriptor()->FindFieldByName("rendered"),
                                  std::move(rendered_));
}

}  // namespace opblame::api
