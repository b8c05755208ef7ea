#include "fetch/url.hpp"

#include "common/error.hpp"
#include "common/text.hpp"
#include "support/dotted.hpp"

#include <curl/curl.h>

#include <memory>

namespace gpuenv::fetch {
namespace {

class CurlUrl {
public:
    bool set(CURLUPart part, const char* text) {
        return curl_url_set(handle_.get(), part, text, 0) == CURLUE_OK;
    }

    std::string get(CURLUPart part) const {
        char* text = nullptr;
        curl_url_get(handle_.get(), part, &text, 0);
        const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
        return text == nullptr ? "" : text;
    }

private:
    std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> handle_{curl_url(), curl_url_cleanup};
};

bool names_loopback(const std::string& host) {
    const auto numbers = Dotted::try_parse(host);
    return host == "localhost" || host == "[::1]" ||
           (numbers && numbers->size() == 4 && (*numbers)[0] == 127);
}

/// For complaints about text that could not be parsed, and so may still hold a password.
std::string redacted(std::string_view text) {
    const auto at = text.rfind('@');
    return at == std::string_view::npos ? std::string(text) : "..." + std::string(text.substr(at));
}

std::string_view before_path(std::string_view text) {
    return text.substr(0, text.find('/', text.find("://") + 3));
}

std::string encode_spaces(std::string_view text) {
    return replace_all(trim(text), " ", "%20");
}

} // namespace

Url Url::parse(std::string_view text) {
    // A user's name may be an email address. pip ends the credentials at the last @, libcurl at the first.
    const auto written = credentials_in(text);
    const auto escaped = replace_all(text, written, replace_all(written, "@", "%40"));
    CurlUrl parsed;
    if (!parsed.set(CURLUPART_URL, encode_spaces(escaped).c_str())) {
        throw syntax_error(fmt::format("`{}` is not a URL", redacted(text)),
                           "write it in full, starting with https://");
    }
    Url url;
    if (const auto user = parsed.get(CURLUPART_USER), password = parsed.get(CURLUPART_PASSWORD);
        !user.empty() || !password.empty()) {
        url.credentials_ = user + ":" + password;
    }
    for (const auto part : {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_FRAGMENT}) {
        parsed.set(part, nullptr);
    }
    url.text_ = parsed.get(CURLUPART_URL);

    if (!has(Strings{"https", "http", "file"}, parsed.get(CURLUPART_SCHEME))) {
        throw syntax_error(fmt::format("{} is not an https address", url.shown()), "use https");
    }
    return url;
}

Url Url::parse(std::string_view text, const Variables& variables) {
    auto url = parse(expand(text, variables));
    const auto written = without_credentials(expand_versions(trim(text), variables));
    const auto names = variables_in(written);
    if (!names.empty() && !url.is_file()) {
        url.hidden_.emplace_back(url.text_, written);
        for (const auto& name : names) {
            // A shorter value is no secret, and may be found by chance in an address that is made from this.
            if (constexpr std::size_t shortest = 6; variables.at(name).size() >= shortest) {
                url.hidden_.emplace_back(without_credentials(variables.at(name)), "${" + name + "}");
            }
        }
    }
    return url;
}

std::string Url::shown() const {
    auto text = text_;
    for (const auto& [value, written] : hidden_) {
        text = replace_all(replace_all(text, value, written), replace_all(value, "+", "%2B"), written);
    }
    return without_credentials(text);
}

Url Url::of_file(const std::string& absolute_path) {
    return parse("file://" + replace_all(percent_encode(absolute_path), "%2F", "/"));
}

std::string Url::file_path() const {
    return percent_decode(text_.substr(before_path(text_).size()));
}

bool Url::is_loopback() const {
    return names_loopback(host());
}

std::string Url::host() const {
    CurlUrl parsed;
    return parsed.set(CURLUPART_URL, text_.c_str()) ? lower(parsed.get(CURLUPART_HOST)) : "";
}

std::string Url::origin() const {
    const auto written = lower(before_path(text_));
    const std::string_view own_port = written.starts_with("https:") ? ":443" : ":80";
    return written.substr(0, written.size() - (written.ends_with(own_port) ? own_port.size() : 0));
}

Url Url::operator/(std::string_view path) const {
    return with_suffix(cut(text_, "?").first.ends_with('/') ? "" : "/").with_suffix(encode_spaces(path));
}

Url Url::with_suffix(std::string_view suffix) const {
    Url url = *this;
    url.text_.insert(std::min(text_.find('?'), text_.size()), suffix);
    return url;
}

Url Url::resolve(std::string_view link) const {
    CurlUrl parsed;
    try {
        if (!parsed.set(CURLUPART_URL, text_.c_str()) ||
            !parsed.set(CURLUPART_URL, encode_spaces(link).c_str())) {
            throw syntax_error(fmt::format("`{}` is not a URL", redacted(link)));
        }
        auto url = parse(parsed.get(CURLUPART_URL));
        if (url.is_file() && !is_file()) {
            throw syntax_error("it names a file on this machine");
        }
        if (url.text_.starts_with("http:") && url.is_loopback() && !is_file() && !is_loopback()) {
            throw syntax_error("it names plain http on this machine");
        }
        if (url.credentials_.empty() && url.origin() == origin()) {
            url.credentials_ = credentials_;
        }
        url.hidden_ = hidden_;
        return url;
    } catch (const Error& failure) {
        throw Error(Code::network, fmt::format("cannot follow a link from {}: {}", shown(), failure.what()),
                    "use another mirror");
    }
}

Url Url::resolve_file(std::string_view link) const {
    auto url = link.empty() ? *this : resolve(link);
    const auto path = std::min(url.text_.find('?'), url.text_.size());
    url.text_ = replace_all(url.text_.substr(0, path), "+", "%2B") + url.text_.substr(path);
    return url;
}

Url Url::moved(std::size_t count, const std::string& to) const {
    auto url = parse(to + text_.substr(std::min(count, text_.size())));
    url.hidden_ = hidden_;
    return url;
}

std::string percent_decode(std::string_view text) {
    std::string result;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const auto byte =
            text[i] == '%' && i + 2 < text.size() ? parse_number(text.substr(i + 1, 2), 16) : std::nullopt;
        result += byte ? static_cast<char>(*byte) : text[i];
        i += byte ? 2 : 0;
    }
    return result;
}

std::string percent_encode(std::string_view text) {
    std::string result;
    for (const char c : text) {
        result += is_alnum(c) || contains("-._~", {&c, 1})
                      ? std::string(1, c)
                      : fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
    return result;
}

} // namespace gpuenv::fetch
