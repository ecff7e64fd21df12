// Hashes of a string's UTF-8, or of a binary.

#include <xxhash.h>

#include "column/print.h"
#include "cxl/functions/crypto.h"
#include "cxl/functions/overload.h"

namespace headrace::cxl {
namespace {

Text hashed_bytes(Text text) { return text; }
Text hashed_bytes(Binary bytes) { return bytes.held; }

Text in_hex(TextArena& arena, std::string_view bytes) {
  char* const begin = arena.allocate(2 * bytes.size());
  return {begin, print_hex(begin, bytes)};
}

template <class T>
Overload digest_form(crypto::Algorithm algorithm) {
  return each_row([digest = crypto::Digest(algorithm)](TextArena& arena, T value) mutable {
    return in_hex(arena, digest.of(hashed_bytes(value)));
  });
}

template <crypto::Algorithm kAlgorithm>
BoundFunction bind_digest(const CallSite& call) {
  crypto::load();
  return choose(call, {digest_form<Text>(kAlgorithm), digest_form<Binary>(kAlgorithm)});
}

template <class T, class Key>
Overload hmac_form() {
  return each_row([hmac = crypto::HmacSha256()](TextArena& arena, T value, Key key) mutable {
    return in_hex(arena, hmac.of(hashed_bytes(value), hashed_bytes(key)));
  });
}

BoundFunction bind_hmac(const CallSite& call) {
  crypto::load();
  return choose(call, {hmac_form<Text, Text>(), hmac_form<Text, Binary>(),
                       hmac_form<Binary, Text>(), hmac_form<Binary, Binary>()});
}

template <class T>
std::int64_t seeded_xxhash(T value, std::int64_t seed) {
  const Text bytes = hashed_bytes(value);
  return static_cast<std::int64_t>(
      XXH64(bytes.data(), bytes.size(), static_cast<std::uint64_t>(seed)));
}

template <class T>
std::int64_t plain_xxhash(T value) {
  return seeded_xxhash(value, 0);
}

constexpr std::string_view kHashTopic = "Hashes";

constexpr auto kHashFunctions = std::to_array<Function>({
    {"sha256", kHashTopic, "(string or binary).sha256() -> string",
     "The SHA-256 of its bytes, in hex.", R"("abc".sha256().left(16))", R"("ba7816bf8f01cfea")",
     bind_digest<crypto::Algorithm::Sha256>},
    {"sha1", kHashTopic, "(string or binary).sha1() -> string", "Its SHA-1.",
     R"("abc".sha1().left(16))", R"("a9993e364706816a")", bind_digest<crypto::Algorithm::Sha1>},
    {"md5", kHashTopic, "(string or binary).md5() -> string", "Its MD5.", R"("abc".md5().left(16))",
     R"("900150983cd24fb0")", bind_digest<crypto::Algorithm::Md5>},
    {"hmac_sha256", kHashTopic, "(string or binary).hmac_sha256(key: string or binary) -> string",
     "Its HMAC, in hex. A key that is written out shows in plans and messages.",
     R"("".hmac_sha256("").left(16))", R"("b613679a0814d9ec")", bind_hmac},
    {"xxhash64", kHashTopic, "(string or binary).xxhash64(seed?: int) -> int",
     "The 64 bits of its XXH64, as a signed int. It is fast, and keeps nothing secret.",
     R"("abc".xxhash64())", "4952883123889572249",
     forms<plain_xxhash<Text>, plain_xxhash<Binary>, seeded_xxhash<Text>, seeded_xxhash<Binary>>},
});

}  // namespace

std::span<const Function> hash_functions() { return kHashFunctions; }

}  // namespace headrace::cxl
