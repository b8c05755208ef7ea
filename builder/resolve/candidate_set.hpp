#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace gpuenv::resolve {

/// A set of the states that one package can be in: each of its candidates, and "not installed".
/// An index lists all of a package's releases at once, so sets of them can be exact bit sets, and
/// the solver needs to know nothing about versions.
class CandidateSet {
public:
    CandidateSet() = default;
    static CandidateSet none(std::size_t candidates) {
        CandidateSet set;
        set.candidates_ = candidates;
        set.words_.resize(candidates / 64 + 1);
        return set;
    }
    static CandidateSet only(std::size_t candidates, std::size_t one) { return none(candidates).add(one); }
    template <class Predicate>
    static CandidateSet where(std::size_t candidates, const Predicate& wanted) {
        auto set = none(candidates);
        for (std::size_t i = 0; i < candidates; ++i) {
            if (wanted(i)) {
                set.add(i);
            }
        }
        return set;
    }

    CandidateSet& add(std::size_t state) {
        words_[state / 64] |= std::uint64_t{1} << (state % 64);
        return *this;
    }

    bool contains(std::size_t candidate) const {
        return (words_[candidate / 64] >> (candidate % 64) & 1) != 0;
    }
    bool allows_absence() const { return contains(candidates_); }
    CandidateSet or_absent() const { return CandidateSet(*this).add(candidates_); }
    bool empty() const {
        return std::ranges::all_of(words_, [](auto word) { return word == 0; });
    }

    std::size_t count() const {
        std::size_t total = 0;
        for (const auto word : words_) {
            total += std::popcount(word);
        }
        return total;
    }

    /// The candidates, in order; absence is not among them.
    std::vector<std::size_t> members() const {
        std::vector<std::size_t> found;
        for (std::size_t i = 0; i < words_.size(); ++i) {
            for (auto word = words_[i]; word != 0; word &= word - 1) {
                found.push_back(i * 64 + std::countr_zero(word));
            }
        }
        if (allows_absence()) {
            found.pop_back();
        }
        return found;
    }

    bool within(const CandidateSet& other) const {
        return std::ranges::equal(words_, other.words_,
                                  [](auto mine, auto theirs) { return (mine & ~theirs) == 0; });
    }
    bool meets(const CandidateSet& other) const {
        return !std::ranges::equal(words_, other.words_,
                                   [](auto mine, auto theirs) { return (mine & theirs) == 0; });
    }

    CandidateSet operator&(CandidateSet other) const {
        for (std::size_t i = 0; i < words_.size(); ++i) {
            other.words_[i] &= words_[i];
        }
        return other;
    }
    CandidateSet operator|(CandidateSet other) const {
        for (std::size_t i = 0; i < words_.size(); ++i) {
            other.words_[i] |= words_[i];
        }
        return other;
    }
    CandidateSet operator~() const {
        auto set = *this;
        for (auto& word : set.words_) {
            word = ~word;
        }
        set.words_.back() &= ~std::uint64_t{0} >> (63 - candidates_ % 64);
        return set;
    }

private:
    std::size_t candidates_ = 0;
    std::vector<std::uint64_t> words_;
};

} // namespace gpuenv::resolve
