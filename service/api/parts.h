// A response of any size as a stream of small messages, and back.
//
// The first part holds all but the lists and the `rendered` text, which go on in the later ones. A
// response that is just one of several answers, like AnalyzeResponse, has that answer cut up so.
#pragma once

#include <functional>

#include <google/protobuf/message.h>

namespace opblame::api {

// Empties `whole`. Stops early if `send` returns false.
void SendInParts(google::protobuf::Message& whole,
                 const std::function<bool(const google::protobuf::Message&)>& send);

// Adds a part to what has come before it. Empties its `rendered`.
void AppendPart(google::protobuf::Message& whole, google::protobuf::Message& part);

}  // namespace opblame::api
