#include "fetch/download.hpp"

namespace gpuenv::fetch {
namespace {

constexpr std::uint64_t worth_resuming = 1'000'000;
constexpr std::uint64_t worth_dividing = 6'000'000;
constexpr std::uint64_t bytes_to_judge = 8'000'000;
constexpr std::chrono::duration<double> time_to_judge{0.16};
constexpr std::size_t read_size = 512 << 10;

std::string validator_of(Response& response) {
    return response.headers["etag"].empty() ? response.headers["last-modified"] : response.headers["etag"];
}

/// 0 when the response does not tell.
std::uint64_t whole_size(Response& response) {
    return parse_number(response.is_part ? cut(response.headers["content-range"], "/").second
                                         : response.headers["content-length"])
        .value_or(0);
}

} // namespace

Download::Download(Client& client, Source source)
    : client_(client), connections_(client.connections()), source_(std::move(source)) {
    if (!source_.url.is_file() && (source_.size == 0 || source_.size >= worth_resuming)) {
        spool_.emplace(source_.spool, source_.is_verified);
        arrived_ = spool_->at_hand();
        resumed_ = arrived_ > 0;
        source_.size = source_.size == 0 ? spool_->size() : source_.size;
    }
}

Download::~Download() {
    leave_connections();
    if (spool_ && (!source_.is_verified || arrived_ == 0)) {
        discard();
    }
}

void Download::leave_connections() {
    Lock lock(connections_.mutex_);
    is_leaving_ = true;
    wants_help_ = false;
    std::erase(connections_.downloads_, this);
    changed_.wait(lock, [&] { return helped_.empty(); });
}

void Download::discard() {
    leave_connections();
    spool_.reset();
    Spool::remove(source_.spool);
}

std::unique_ptr<Response> Download::send(const Request& request) const {
    return source_.send ? source_.send(request) : client_.open(request);
}

bool Download::is_same_file(Response& response) const {
    return source_.is_verified || validator_of(response) == validator_;
}

/// `end` is 0 for all that is left.
void Download::open_own(std::uint64_t end) {
    response_.reset();
    const auto asked = std::chrono::steady_clock::now();
    response_ = send({.url = source_.url, .start = position_, .end = end});
    // The earlier run may have had it all, or the server may refuse any range.
    if (position_ > 0 && response_->status != 200) {
        response_ = send({.url = source_.url, .start = position_, .may_use_range = false});
    }
    response_->require_success();
    if (position_ == 0 && end == 0) {
        validator_ = validator_of(*response_);
    } else if (!is_same_file(*response_)) {
        throw Error(Code::network,
                    fmt::format("cannot fetch {}\nthe file changed on the server during the download",
                                source_.url.shown()),
                    "run the command again");
    }
    if (source_.size == 0) { // once it is known, the further connections read it
        source_.size = whole_size(*response_);
    }
    response_at_ = position_;
    response_end_ = response_->is_part ? end : 0;
    waited_ += std::chrono::steady_clock::now() - asked;
}

std::string_view Download::next() {
    if (!spool_) {
        return receive();
    }
    Lock lock(connections_.mutex_);
    changed_.wait(lock, [&] {
        return spool_->ready_at(position_) > 0 || !helped_.contains(spool_->piece_at(position_));
    });
    const auto ready = std::min<std::uint64_t>(spool_->ready_at(position_), read_size);
    if (ready == 0) {
        const bool is_whole = spool_->size() != 0 && position_ >= spool_->size();
        lock.unlock();
        return is_whole && (!response_ || response_at_ != position_ || response_end_ != 0) ? "" : receive();
    }
    const auto offset = std::exchange(position_, position_ + ready);
    lock.unlock();
    response_.reset();
    chunk_ = spool_->read(offset, ready);
    return chunk_;
}

std::string_view Download::receive() {
    if (response_ && response_end_ != 0 && response_at_ == response_end_) {
        response_->drain(); // which leaves the connection open for the next request
    }
    if (!response_ || response_at_ != position_ || (response_end_ != 0 && response_at_ == response_end_)) {
        Lock lock(connections_.mutex_);
        const bool by_pieces = spool_ && spool_->size() != 0 && (has_ranges_ || resumed_);
        const auto end = by_pieces ? spool_->gap_of(spool_->piece_at(position_)).second : 0;
        lock.unlock();
        open_own(end);
    }
    const auto asked = std::chrono::steady_clock::now();
    const auto chunk = response_->next();
    waited_ += std::chrono::steady_clock::now() - asked;
    received_ += chunk.size();
    response_at_ += chunk.size();
    note(position_, chunk);
    {
        const std::scoped_lock lock(connections_.mutex_);
        position_ += chunk.size();
    }
    if (spool_ && !is_judged_) {
        judge_speed();
    }
    return chunk;
}

void Download::note(std::uint64_t offset, std::string_view bytes) {
    if (spool_) {
        spool_->write(offset, bytes);
    }
    {
        const std::scoped_lock lock(connections_.mutex_);
        if (spool_) {
            spool_->mark(offset, bytes.size());
        }
        arrived_ = spool_ ? spool_->at_hand() : offset + bytes.size();
        connections_.count(bytes.size());
        changed_.notify_all();
    }
    if (source_.on_progress) {
        source_.on_progress(arrived_);
    }
}

/// Unpacking is not much faster than a server that passes.
void Download::judge_speed() {
    const bool is_slow = waited_ > time_to_judge;
    if (!is_slow && received_ < bytes_to_judge) {
        return;
    }
    is_judged_ = true;
    const auto origin = source_.url.origin();
    Lock lock(connections_.mutex_);
    // On a busy CPU, a thread that is only waiting for its turn would take the server for slow.
    if (!is_slow || connections_.fast_origins_.contains(origin)) {
        connections_.fast_origins_.insert(origin);
        lock.unlock();
        if (!resumed_) {
            discard();
        }
        return;
    }
    if (source_.size > position_ + worth_dividing && (source_.is_verified || !validator_.empty())) {
        if (spool_->size() == 0) {
            spool_->divide(source_.size);
        }
        wants_help_ = true;
        connections_.add(*this);
    }
}

std::optional<std::size_t> Download::free_piece() const {
    for (auto piece = spool_->piece_at(position_) + 1; piece < spool_->piece_count(); ++piece) {
        if (const auto [start, end] = spool_->gap_of(piece); start < end && !helped_.contains(piece)) {
            return piece;
        }
    }
    return std::nullopt;
}

std::uint64_t Download::need() const {
    // One request shows whether the server has ranges.
    const auto piece = wants_help_ && (has_ranges_ || helped_.empty()) ? free_piece() : std::nullopt;
    return piece ? 1 + (spool_->size() - spool_->gap_of(*piece).first) / (1 + helped_.size()) : 0;
}

void Download::help(Lock& lock) {
    const auto piece = free_piece().value();
    const auto [start, end] = spool_->gap_of(piece);
    helped_.insert(piece);
    lock.unlock();
    auto outcome = Help::impossible;
    try {
        outcome = fetch_piece(start, end);
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): the reader meets the fault again
    }
    lock.lock();
    if (outcome == Help::busy) {
        connections_.back_off();
    }
    wants_help_ &= outcome != Help::impossible;
    helped_.erase(piece);
    changed_.notify_all();
}

Download::Help Download::fetch_piece(std::uint64_t start, std::uint64_t end) {
    const auto response = send({.url = source_.url, .start = start, .end = end, .is_optional = true});
    if (response->status == 429 || response->status == 503) {
        return Help::busy;
    }
    if (!response->is_part || whole_size(*response) != source_.size || !is_same_file(*response)) {
        return Help::impossible;
    }
    {
        const std::scoped_lock lock(connections_.mutex_);
        has_ranges_ = true;
        connections_.has_work_.notify_all();
    }
    for (auto chunk = response->next(); !chunk.empty() && !is_leaving_; chunk = response->next()) {
        chunk = chunk.substr(0, end - start);
        note(start, chunk);
        start += chunk.size();
    }
    return start == end ? Help::done : Help::impossible;
}

} // namespace gpuenv::fetch
