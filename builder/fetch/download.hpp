#pragma once

#include "fetch/client.hpp"
#include "fetch/spool.hpp"

namespace gpuenv::fetch {

/// A large file's bytes, in order, of which an earlier run may have received some.
///
/// They are copied to a spool as they come, which costs a second write. So that stops once the server has
/// proved fast, since starting again is then cheap. If it proves slow, the client's further connections fetch
/// the pieces ahead. Whatever goes wrong with one of those, the reader fetches that piece itself.
class Download final : public Stream {
public:
    struct Source {
        Url url;
        std::uint64_t size = 0; ///< 0 when it is not known
        /// The caller checks a digest. Without one, nothing would tell that the file had changed between two
        /// runs.
        bool is_verified = false;
        fs::path spool;
        /// Sends a request in place of the client, and throws when it is refused.
        std::function<std::unique_ptr<Response>(Request)> send = {};
        /// Is told how many bytes there are so far, from any thread.
        std::function<void(std::uint64_t)> on_progress = {};
    };

    Download(Client& client, Source source);
    ~Download() override;

    std::string_view next() override;
    bool resumed() const { return resumed_; }
    /// For when the bytes have served, or turned out wrong.
    void discard();

private:
    friend class Connections;
    using Lock = std::unique_lock<std::mutex>;

    std::unique_ptr<Response> send(const Request& request) const;
    void open_own(std::uint64_t end);
    bool is_same_file(Response& response) const;
    std::string_view receive();
    void note(std::uint64_t offset, std::string_view bytes);
    void judge_speed();
    void leave_connections();

    // For the further connections. The caller holds their mutex.
    std::optional<std::size_t> free_piece() const;
    std::uint64_t need() const;
    void help(Lock& lock);
    enum class Help { done, busy, impossible };
    Help fetch_piece(std::uint64_t start, std::uint64_t end);

    Client& client_;
    Connections& connections_;
    Source source_;
    std::optional<Spool> spool_;
    bool resumed_ = false;
    std::string validator_;
    std::atomic<std::uint64_t> arrived_ = 0;

    // The reader's own.
    std::unique_ptr<Response> response_;
    std::uint64_t response_at_ = 0;
    std::uint64_t response_end_ = 0;
    std::string chunk_;
    std::uint64_t received_ = 0;
    std::chrono::duration<double> waited_{};
    bool is_judged_ = false;

    // Under the connections' mutex.
    std::uint64_t position_ = 0;
    std::set<std::size_t> helped_; ///< the pieces that other connections are fetching
    bool wants_help_ = false;
    bool has_ranges_ = false;
    std::atomic<bool> is_leaving_ = false;
    std::condition_variable changed_;
};

/// Has `use` read a download and check its digest. What has arrived is kept only when the network fails.
template <class Start, class Use>
auto read_whole(const Start& start, const Use& use) {
    for (;;) {
        const std::unique_ptr<Download> download = start();
        try {
            auto result = use(*download);
            download->discard();
            return result;
        } catch (const Error& error) {
            if (error.code() == Code::network) {
                throw;
            }
            download->discard();
            // What an earlier run left may be what was wrong.
            if (!download->resumed() || error.code() != Code::checksum_mismatch) {
                throw;
            }
        }
    }
}

} // namespace gpuenv::fetch
