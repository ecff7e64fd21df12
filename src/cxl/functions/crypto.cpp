#include "cxl/functions/crypto.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>

#include <new>
#include <utility>

#include "base/diagnostic.h"
#include "storage/library.h"

namespace headrace::cxl::crypto {
namespace {

struct Libcrypto {
  Library library{{"crypto", 3, "this hash needs OpenSSL's libcrypto",
                   "install OpenSSL 3, or use `xxhash64`, which needs no library"}};
  decltype(&EVP_MD_CTX_new) new_digest = HEADRACE_LOADED(library, EVP_MD_CTX_new);
  decltype(&EVP_MD_CTX_free) free_digest = HEADRACE_LOADED(library, EVP_MD_CTX_free);
  decltype(&EVP_DigestInit_ex2) start_digest = HEADRACE_LOADED(library, EVP_DigestInit_ex2);
  decltype(&EVP_DigestUpdate) add_to_digest = HEADRACE_LOADED(library, EVP_DigestUpdate);
  decltype(&EVP_DigestFinal_ex) finish_digest = HEADRACE_LOADED(library, EVP_DigestFinal_ex);
  decltype(&EVP_MAC_CTX_new) new_mac = HEADRACE_LOADED(library, EVP_MAC_CTX_new);
  decltype(&EVP_MAC_CTX_free) free_mac = HEADRACE_LOADED(library, EVP_MAC_CTX_free);
  decltype(&EVP_MAC_init) start_mac = HEADRACE_LOADED(library, EVP_MAC_init);
  decltype(&EVP_MAC_update) add_to_mac = HEADRACE_LOADED(library, EVP_MAC_update);
  decltype(&EVP_MAC_final) finish_mac = HEADRACE_LOADED(library, EVP_MAC_final);

  /// Apart from the default one, which a host program may have configured.
  OSSL_LIB_CTX* context = required(HEADRACE_LOADED(library, OSSL_LIB_CTX_new)(), "context");
  /// By `Algorithm`.
  std::array<EVP_MD*, 3> digests = {fetch("MD5"), fetch("SHA1"), fetch("SHA256")};
  EVP_MAC* hmac =
      required(HEADRACE_LOADED(library, EVP_MAC_fetch)(context, "HMAC", nullptr), "HMAC");

  EVP_MD* fetch(const char* name) const {
    return required(HEADRACE_LOADED(library, EVP_MD_fetch)(context, name, nullptr), name);
  }
  template <class T>
  T* required(T* found, std::string_view name) const {
    if (found == nullptr) library.raise_unusable(formatted("it has no {}", name));
    return found;
  }
};

const Libcrypto& libcrypto() {
  static const Libcrypto loaded;
  return loaded;
}

/// With the algorithms at hand, a call can fail only for want of memory.
void expect_success(bool succeeded) {
  if (!succeeded) throw std::bad_alloc();
}

const unsigned char* unsigned_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

}  // namespace

void load() { libcrypto(); }

std::string_view Digest::of(std::string_view bytes) {
  const Libcrypto& ssl = libcrypto();
  if (!context_) context_.reset(ssl.new_digest(), ssl.free_digest);
  EVP_MD_CTX* const context = context_.get();
  unsigned size = 0;
  expect_success(context != nullptr &&
                 ssl.start_digest(context, ssl.digests[std::to_underlying(algorithm_)], nullptr) ==
                     1 &&
                 ssl.add_to_digest(context, bytes.data(), bytes.size()) == 1 &&
                 ssl.finish_digest(context, result_.data(), &size) == 1);
  return {reinterpret_cast<const char*>(result_.data()), size};
}

std::string_view HmacSha256::of(std::string_view bytes, std::string_view key) {
  const Libcrypto& ssl = libcrypto();
  const bool is_new = !context_;
  if (is_new) context_.reset(ssl.new_mac(ssl.hmac), ssl.free_mac);
  EVP_MAC_CTX* const context = context_.get();
  expect_success(context != nullptr);
  if (is_new || key != key_) {
    key_ = key;
    char digest[] = "SHA256";
    const OSSL_PARAM settings[] = {
        OSSL_PARAM_utf8_string(OSSL_MAC_PARAM_DIGEST, digest, sizeof digest - 1), OSSL_PARAM_END};
    expect_success(ssl.start_mac(context, unsigned_bytes(key_), key_.size(),
                                 is_new ? settings : nullptr) == 1);
  } else {
    // Without a key it starts again with the last, whose two blocks it has hashed already.
    expect_success(ssl.start_mac(context, nullptr, 0, nullptr) == 1);
  }
  std::size_t size = 0;
  expect_success(ssl.add_to_mac(context, unsigned_bytes(bytes), bytes.size()) == 1 &&
                 ssl.finish_mac(context, result_.data(), &size, result_.size()) == 1);
  return {reinterpret_cast<const char*>(result_.data()), size};
}

}  // namespace headrace::cxl::crypto
