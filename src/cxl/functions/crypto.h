// Digests by OpenSSL's libcrypto, which is loaded at first use, as linking it slows every start.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;
struct evp_mac_ctx_st;

namespace headrace::cxl::crypto {

enum class Algorithm : std::uint8_t { Md5, Sha1, Sha256 };

/// Raises E413 if the library cannot be loaded.
void load();

// Each class is for one thread, and makes its context at the first call. So a copy must be made
// before that. A result is valid until the next call.

class Digest {
 public:
  explicit Digest(Algorithm algorithm) : algorithm_(algorithm) {}
  std::string_view of(std::string_view bytes);

 private:
  Algorithm algorithm_;
  std::shared_ptr<evp_md_ctx_st> context_;
  std::array<unsigned char, 32> result_{};
};

class HmacSha256 {
 public:
  std::string_view of(std::string_view bytes, std::string_view key);

 private:
  std::shared_ptr<evp_mac_ctx_st> context_;
  std::string key_;
  std::array<unsigned char, 32> result_{};
};

}  // namespace headrace::cxl::crypto
