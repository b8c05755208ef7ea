#include "fetch/session.hpp"

#include "common/error.hpp"
#include "fetch/authorities.hpp"
#include "fetch/host_names.hpp"
#include "support/files.hpp"

#include <curl/curl.h>
#include <unistd.h>

#include <array>
#include <mutex>
#include <set>
#include <utility>

namespace gpuenv::fetch {

struct Session::State {
    Settings settings;
    std::shared_ptr<Authorities> authorities;
    std::shared_ptr<HostNames> names;
    std::set<std::string> origins; ///< that this session has asked
    HostNames::Turn turn;
    std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi{curl_multi_init(), curl_multi_cleanup};
    std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy{curl_easy_init(), curl_easy_cleanup};
    std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> request_headers{nullptr, curl_slist_free_all};
    std::array<char, CURL_ERROR_SIZE> message{};
    std::map<std::string, std::string> headers;
    std::string arriving;
    std::string handed_over;
    bool running = false;
    bool paused = false;
    static constexpr std::size_t enough_at_hand = 256 << 10;
    CURLcode result = CURLE_OK;
    std::string body;
    std::optional<File> body_file;
    std::uint64_t sent = 0;

    /// libcurl opens a socket once it has the host's address.
    static int on_socket(void* self, curl_socket_t /*socket*/, curlsocktype /*purpose*/) {
        static_cast<State*>(self)->turn = {};
        return CURL_SOCKOPT_OK;
    }

    static std::size_t on_upload(char* data, std::size_t size, std::size_t count, void* self) {
        auto& state = *static_cast<State*>(self);
        const auto got =
            state.body_file
                ? ::pread(state.body_file->descriptor(), data, size * count, static_cast<off_t>(state.sent))
                : static_cast<ssize_t>(state.body.copy(data, size * count, state.sent));
        if (got < 0) {
            return CURL_READFUNC_ABORT;
        }
        state.sent += got;
        return got;
    }

    /// libcurl starts again when a kept connection turns out to be closed.
    static int on_rewind(void* self, curl_off_t offset, int /*origin*/) {
        static_cast<State*>(self)->sent = offset;
        return CURL_SEEKFUNC_OK;
    }

    void set_method(const Request& request) {
        if (request.method == "GET" || request.method == "HEAD") {
            curl_easy_setopt(easy.get(), CURLOPT_NOBODY, static_cast<long>(request.method == "HEAD"));
            return;
        }
        body = request.body;
        body_file = request.body_file.empty() ? std::nullopt : std::optional(File::open(request.body_file));
        sent = 0;
        curl_easy_setopt(easy.get(), CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(easy.get(), CURLOPT_CUSTOMREQUEST, request.method.c_str());
        curl_easy_setopt(easy.get(), CURLOPT_INFILESIZE_LARGE,
                         static_cast<curl_off_t>(body_file ? body_file->size() : body.size()));
        curl_easy_setopt(easy.get(), CURLOPT_UPLOAD_BUFFERSIZE, 1L << 20);
        curl_easy_setopt(easy.get(), CURLOPT_READFUNCTION, &State::on_upload);
        curl_easy_setopt(easy.get(), CURLOPT_READDATA, this);
        curl_easy_setopt(easy.get(), CURLOPT_SEEKFUNCTION, &State::on_rewind);
        curl_easy_setopt(easy.get(), CURLOPT_SEEKDATA, this);
    }

    static std::size_t on_body(char* data, std::size_t size, std::size_t count, void* self) {
        auto& state = *static_cast<State*>(self);
        // On a fast link libcurl would go on for tens of megabytes, past what the CPU's caches hold.
        state.paused = state.arriving.size() >= enough_at_hand;
        if (state.paused) {
            return CURL_WRITEFUNC_PAUSE;
        }
        state.arriving.append(data, size * count);
        return size * count;
    }

    static std::size_t on_header(char* data, std::size_t size, std::size_t count, void* self) {
        auto& headers = static_cast<State*>(self)->headers;
        const std::string_view line(data, size * count);
        if (line.starts_with("HTTP/")) {
            headers.clear(); // what came before was a proxy's, or an interim answer
        }
        const auto [name, value] = cut(line, ":");
        auto& kept = headers[lower(name)];
        // These two are lists, which may come in several lines.
        const bool continues =
            !kept.empty() && has(Strings{"cache-control", "www-authenticate"}, lower(name));
        kept = (continues ? kept + ", " : "") + std::string(trim(value));
        return line.size();
    }
};

Session::Session(Settings settings, std::shared_ptr<Authorities> authorities,
                 std::shared_ptr<HostNames> names) {
    static std::once_flag initialised;
    std::call_once(initialised, [] { curl_global_init(CURL_GLOBAL_DEFAULT); });
    state_ = std::make_unique<State>();
    state_->settings = std::move(settings);
    state_->authorities = std::move(authorities);
    state_->names = std::move(names);
    if (!state_->multi || !state_->easy) {
        throw Error(Code::internal, "libcurl could not start");
    }
    state_->names->give_to(state_->easy.get());
}

Session::~Session() {
    stop();
}

void Session::start(const Request& request, bool is_trusted) {
    stop();
    auto& state = *state_;
    state.headers.clear();
    state.arriving.clear();
    state.message[0] = '\0';
    state.result = CURLE_OK;
    state.paused = false;
    curl_slist* headers = nullptr;
    for (const auto& header : request.headers) {
        headers = curl_slist_append(headers, header.c_str());
    }
    if (!request.authorization.empty()) {
        headers = curl_slist_append(headers, ("Authorization: " + request.authorization).c_str());
    }
    state.request_headers.reset(headers);

    CURL* easy = state.easy.get();
    const auto set_text = [&](CURLoption option, const std::string& text) {
        if (!text.empty()) {
            curl_easy_setopt(easy, option, text.c_str());
        }
    };
    curl_easy_reset(easy);
    set_text(CURLOPT_URL, request.url.str());
    state.set_method(request);
    if (!request.url.credentials().empty()) {
        const auto [user, password] = cut(request.url.credentials(), ":");
        curl_easy_setopt(easy, CURLOPT_USERNAME, percent_decode(user).c_str());
        curl_easy_setopt(easy, CURLOPT_PASSWORD, percent_decode(password).c_str());
    }
    set_text(CURLOPT_RANGE, request.range);
    if (is_trusted) {
        curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, 0L);
        curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 0L);
    } else if (request.url.origin().starts_with("https:")) {
        state.authorities->give_to(easy);
    }
    if (request.is_for_package) {
        set_text(CURLOPT_SSLCERT, state.settings.client_certificate);
        set_text(CURLOPT_PROXY, state.settings.proxy);
    }
    set_text(CURLOPT_USERAGENT, "gpuenv/" GPUENV_VERSION);
    curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, request.allow_compression ? "" : nullptr);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(easy, CURLOPT_NETRC, static_cast<long>(CURL_NETRC_OPTIONAL));
    set_text(CURLOPT_NETRC_FILE, state.settings.netrc);
    // A session has one request at a time, so HTTP/2 would add framing and gain nothing.
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, 256L * 1024);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, 30L);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_TIME,
                     static_cast<long>(state.settings.stall_limit.count() * request.patience));
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, state.message.data());
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, &State::on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, &state);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, &State::on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, &state);
    curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, &State::on_socket);
    curl_easy_setopt(easy, CURLOPT_SOCKOPTDATA, &state);
    curl_multi_add_handle(state.multi.get(), easy);
    state.running = true;
    if (state.origins.insert(request.url.origin()).second) {
        state.turn = state.names->take_turn();
    }
    pump();
    state.turn = {}; // no socket is opened when the lookup fails, or a proxy's connection is kept
}

/// Runs the transfer until some of the body is at hand or it has ended.
void Session::pump() {
    auto& state = *state_;
    if (state.running && state.arriving.empty() && std::exchange(state.paused, false)) {
        curl_easy_pause(state.easy.get(), CURLPAUSE_CONT);
    }
    while (state.running && state.arriving.empty()) {
        int active = 0;
        if (curl_multi_perform(state.multi.get(), &active) != CURLM_OK || active == 0) {
            const CURLMsg* ended = curl_multi_info_read(state.multi.get(), &active);
            state.result = ended != nullptr ? ended->data.result : CURLE_RECV_ERROR;
            stop();
        } else if (state.arriving.empty()) {
            curl_multi_poll(state.multi.get(), nullptr, 0, 1000, nullptr);
        }
    }
}

std::string_view Session::next() {
    pump();
    state_->handed_over.swap(state_->arriving);
    state_->arriving.clear();
    return state_->handed_over;
}

void Session::stop() {
    if (std::exchange(state_->running, false)) {
        curl_multi_remove_handle(state_->multi.get(), state_->easy.get());
    }
}

long Session::status() const {
    long status = 0;
    curl_easy_getinfo(state_->easy.get(), CURLINFO_RESPONSE_CODE, &status);
    return status < 200 ? 0 : status; // `100 Continue` is no answer yet
}

std::string Session::header(const std::string& name) const {
    const auto found = state_->headers.find(name);
    return found == state_->headers.end() ? "" : found->second;
}

std::string Session::failure() const {
    if (state_->result == CURLE_OK) {
        return {};
    }
    return state_->message[0] != '\0' ? state_->message.data() : curl_easy_strerror(state_->result);
}

bool Session::failure_is_final() const {
    return has(std::array{CURLE_COULDNT_RESOLVE_HOST, CURLE_COULDNT_RESOLVE_PROXY,
                          CURLE_PEER_FAILED_VERIFICATION, CURLE_SSL_CACERT_BADFILE, CURLE_SSL_CERTPROBLEM},
               state_->result);
}

} // namespace gpuenv::fetch
