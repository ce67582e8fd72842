#include "service/report/html/page.h"

#include <sha2.h>

#include <array>
#include <cstdint>

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include "service/report/html/assets.h"

namespace opblame::html {
namespace {

std::string Sha256InBase64(std::string_view text) {
  SHA2_CTX context;
  std::array<uint8_t, SHA256_DIGEST_LENGTH> digest{};
  SHA256Init(&context);
  SHA256Update(&context, reinterpret_cast<const uint8_t*>(text.data()), text.size());
  SHA256Final(digest.data(), &context);
  return absl::Base64Escape(std::string(digest.begin(), digest.end()));
}

}  // namespace

std::string Page(const PageParts& parts, const Json& data) {
  return fmt::format(fmt::runtime(kShell), fmt::arg("body", parts.body),
                     fmt::arg("style", parts.style), fmt::arg("script", parts.script),
                     fmt::arg("style_hash", Sha256InBase64(parts.style)),
                     fmt::arg("script_hash", Sha256InBase64(parts.script))) +
         data.ToElement("data");
}

}  // namespace opblame::html
