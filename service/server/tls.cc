#include "service/server/tls.h"

#include <string>

#include <fmt/core.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>
#include <openssl/pem.h>

#include "parser/io/file.h"
#include "service/status_macros.h"

namespace opblame::server {
namespace {

constexpr uint64_t kMaxPemBytes = 16 << 20;
constexpr int kRereadSeconds = 2;

// The file's text, and the first thing in it that `read` finds.
template <typename Item>
struct Pem {
  std::string text;
  std::shared_ptr<Item> item;
};

template <typename Item>
absl::StatusOr<Pem<Item>> ReadPem(const std::string& path, std::string_view what,
                                  Item* (*read)(BIO*, Item**, pem_password_cb*, void*),
                                  void (*release)(Item*)) {
  Pem<Item> pem;
  if (path.empty()) return pem;
  ASSIGN_OR_RETURN(const parser::File file, parser::File::Open(path));
  ASSIGN_OR_RETURN(pem.text, file.ReadAll(kMaxPemBytes));
  const std::unique_ptr<BIO, decltype(&BIO_free)> source(
      BIO_new_mem_buf(pem.text.data(), static_cast<int>(pem.text.size())), BIO_free);
  pem_password_cb* never_ask = [](char*, int, int, void*) { return -1; };
  pem.item.reset(read(source.get(), nullptr, never_ask, nullptr), release);
  if (pem.item != nullptr) return pem;
  return absl::InvalidArgumentError(
      fmt::format("{} holds no {} in PEM form, as ASCII text", file.name(), what));
}

absl::StatusOr<grpc::SslCredentialsOptions> Read(const TlsFiles& files) {
  if (files.certificate.empty() != files.key.empty())
    return absl::InvalidArgumentError("--tls-cert and --tls-key go together; give both");
  ASSIGN_OR_RETURN(const Pem<X509> authority,
                   ReadPem(files.authority, "certificate", PEM_read_bio_X509, X509_free));
  ASSIGN_OR_RETURN(const Pem<X509> certificate,
                   ReadPem(files.certificate, "certificate", PEM_read_bio_X509, X509_free));
  ASSIGN_OR_RETURN(const Pem<EVP_PKEY> key, ReadPem(files.key, "unencrypted private key",
                                                    PEM_read_bio_PrivateKey, EVP_PKEY_free));
  if (key.item != nullptr && X509_check_private_key(certificate.item.get(), key.item.get()) != 1) {
    return absl::InvalidArgumentError(fmt::format(
        "{} is not the key of the first certificate in {}", files.key, files.certificate));
  }
  return grpc::SslCredentialsOptions{authority.text, key.text, certificate.text};
}

}  // namespace

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> ServerCredentialsOf(
    const TlsFiles& files) {
  RETURN_IF_ERROR(Read(files).status());
  if (files.certificate.empty()) {
    if (files.authority.empty()) return grpc::InsecureServerCredentials();
    return absl::InvalidArgumentError("--tls-client-ca needs --tls-cert and --tls-key too");
  }
  grpc::experimental::TlsServerCredentialsOptions options(
      std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
          files.key, files.certificate, files.authority, kRereadSeconds));
  options.watch_identity_key_cert_pairs();
  if (!files.authority.empty()) {
    options.watch_root_certs();
    options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return grpc::experimental::TlsServerCredentials(options);
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> ClientCredentialsOf(
    const TlsFiles& files) {
  ASSIGN_OR_RETURN(const grpc::SslCredentialsOptions options, Read(files));
  return grpc::SslCredentials(options);
}

}  // namespace opblame::server
