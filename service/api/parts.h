// A response of any size as a stream of small messages, and back.
//
// The first part holds all but the lists and the `rendered` text, which go on in the later ones. A
// response that is just one of several answers, like AnalyzeResponse, has that answer cut up so.
#pragma once

#include <functional>
#include <string>

#include <google/protobuf/message.h>

namespace opblame::api {

// Empties `whole`. Stops early if `send` returns false.
void SendInParts(google::protobuf::Message& whole,
                 const std::function<bool(const google::protobuf::Message&)>& send);

// Puts a response together from its parts.
class PartJoiner {
 public:
  explicit PartJoiner(google::protobuf::Message& whole) : whole_(whole) {}

  void Add(const google::protobuf::Message& part);
  void Finish();

 private:
  google::protobuf::Message& whole_;
  std::string rendered_;  // Reflection cannot append to a field, only replace it.
};

}  // namespace opblame::api
