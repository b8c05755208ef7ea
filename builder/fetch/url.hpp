#pragma once

#include <string>
#include <string_view>

namespace gpuenv::fetch {

/// An https or file address, or an http one on this machine. Its credentials are kept apart, so
/// that printing or storing an address cannot leak them.
class Url {
public:
    static Url parse(std::string_view text);
    static Url of_file(const std::string& absolute_path);

    /// Without credentials or fragment.
    const std::string& str() const { return text_; }
    /// "user:password", percent-encoded; empty when there are none.
    const std::string& credentials() const { return credentials_; }
    bool is_file() const { return text_.starts_with("file:"); }
    std::string file_path() const;
    bool is_loopback() const;
    /// Scheme, host and port, in one spelling: lower case, and without the scheme's own port.
    std::string origin() const;

    /// This address as a folder, with `path` below it.
    Url operator/(std::string_view path) const;
    Url with_suffix(std::string_view suffix) const;
    /// A link found at this address. Credentials carry over only within the origin.
    Url resolve(std::string_view link) const;

private:
    Url() = default;
    std::string text_;
    std::string credentials_;
};

std::string percent_decode(std::string_view text);
/// For a value in a query, or a name in a path.
std::string percent_encode(std::string_view text);

/// For text with an address in it that need not be a valid Url.
std::string_view credentials_in(std::string_view text);
std::string without_credentials(std::string_view text);

} // namespace gpuenv::fetch
