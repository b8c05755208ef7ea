#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace gpuenv {

class Sha256 {
public:
    static std::optional<Sha256> try_parse(std::string_view hex);
    static Sha256 parse(std::string_view hex);
    static Sha256 of(std::string_view bytes);

    std::string hex() const;
    /// URL-safe base64 without padding, as a wheel's RECORD has it.
    std::string base64url() const;

    bool operator==(const Sha256&) const = default;

private:
    friend class Hasher;
    Sha256() = default;
    std::array<std::uint8_t, 32> bytes_{};
};

class Hasher {
public:
    Hasher();
    void update(std::string_view bytes);
    Sha256 finish();

private:
    std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

} // namespace gpuenv
