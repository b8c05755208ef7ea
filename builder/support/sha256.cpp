#include "support/sha256.hpp"

#include "common/error.hpp"
#include "common/text.hpp"

#include <openssl/evp.h>

#include <charconv>

namespace gpuenv {

std::optional<Sha256> Sha256::try_parse(std::string_view hex) {
    Sha256 result;
    if (hex.size() != 2 * result.bytes_.size()) {
        return std::nullopt;
    }
    for (std::size_t i = 0; i < result.bytes_.size(); ++i) {
        const char* const pair = &hex[2 * i];
        if (std::from_chars(pair, pair + 2, result.bytes_[i], 16).ptr != pair + 2) {
            return std::nullopt;
        }
    }
    return result;
}

Sha256 Sha256::parse(std::string_view hex) {
    if (const auto result = try_parse(hex)) {
        return *result;
    }
    throw syntax_error(fmt::format("`{}` is not a SHA-256 digest", hex), "a digest is 64 hexadecimal digits");
}

Sha256 Sha256::of(std::string_view bytes) {
    Hasher hasher;
    hasher.update(bytes);
    return hasher.finish();
}

std::string Sha256::hex() const {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text;
    for (const auto byte : bytes_) {
        text.append({digits[byte >> 4], digits[byte & 15]});
    }
    return text;
}

std::string Sha256::base64url() const {
    std::array<unsigned char, 45> encoded{};
    EVP_EncodeBlock(encoded.data(), bytes_.data(), static_cast<int>(bytes_.size()));
    std::string text(encoded.begin(), encoded.begin() + 43);
    std::ranges::replace(text, '+', '-');
    std::ranges::replace(text, '/', '_');
    return text;
}

Hasher::Hasher() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
    if (!context_ || EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) != 1) {
        throw Error(Code::internal, "OpenSSL cannot compute SHA-256", "check OPENSSL_CONF");
    }
}

void Hasher::update(std::string_view bytes) {
    EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
}

Sha256 Hasher::finish() {
    Sha256 result;
    EVP_DigestFinal_ex(context_.get(), result.bytes_.data(), nullptr);
    return result;
}

} // namespace gpuenv
