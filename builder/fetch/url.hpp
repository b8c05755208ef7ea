#pragma once

#include "fetch/secrets.hpp"

#include <string>
#include <string_view>

namespace gpuenv::fetch {

/// An https, http or file address. Its credentials are kept apart, so that
/// printing or storing an address cannot leak them.
class Url {
public:
    static Url parse(std::string_view text);
    /// For one that the user wrote, which may name variables.
    static Url parse(std::string_view text, const Variables& variables);
    static Url of_file(const std::string& absolute_path);

    /// Without credentials or fragment.
    const std::string& str() const { return text_; }
    /// The same as it was written, for locks and messages: with `${NAME}` for a value, and without a secret
    /// query.
    std::string shown() const;
    /// "user:password", percent-encoded; empty when there are none.
    const std::string& credentials() const { return credentials_; }
    bool is_file() const { return text_.starts_with("file:"); }
    std::string file_path() const;
    bool is_loopback() const;
    std::string host() const;
    /// Scheme, host and port, in one spelling: lower case, and without the scheme's own port.
    std::string origin() const;

    /// This address as a folder, with `path` below it.
    Url operator/(std::string_view path) const;
    Url with_suffix(std::string_view suffix) const;
    /// A link found at this address. Credentials carry over only within the origin.
    Url resolve(std::string_view link) const;
    /// The same for a link to a package's file. Object stores read a `+` in a path as a space.
    Url resolve_file(std::string_view link) const;
    /// With `to` for its first `count` characters, and with the credentials of `to`.
    Url moved(std::size_t count, const std::string& to) const;

private:
    Url() = default;
    std::string text_;
    std::string credentials_;
    /// Pieces of the text that came from variables, with how each was written.
    std::vector<std::pair<std::string, std::string>> hidden_;
};

std::string percent_decode(std::string_view text);
/// For a value in a query, or a name in a path.
std::string percent_encode(std::string_view text);

} // namespace gpuenv::fetch
