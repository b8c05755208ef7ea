#pragma once

#include "common/error.hpp"
#include "probe/cuda/api.hpp"

#include <map>
#include <string>
#include <type_traits>

namespace gpuenv::probe::cuda {

/// The failure code of each status that has a cure of its own.
using Statuses = std::map<int, Code>;

/// A shared library. It is never closed, since the maps are read after the work is done.
class Library {
public:
    /// `target` is a soname or a path.
    explicit Library(const std::string& target, Statuses statuses = {});

    template <class Function>
    [[nodiscard]] bool has(Symbol<Function> symbol) const {
        return find(symbol.name) != nullptr;
    }

    template <class Function>
    [[nodiscard]] Function* get(Symbol<Function> symbol) const {
        return reinterpret_cast<Function*>(require(symbol.name));
    }

    /// Throws unless the function returns 0, which is success in every one of these libraries.
    template <class... Parameters>
    void call(Symbol<int(Parameters...)> symbol, std::type_identity_t<Parameters>... arguments) const {
        check(symbol.name, get(symbol)(arguments...));
    }

    void check(const char* function, int status) const;
    [[nodiscard]] std::string path() const;

private:
    [[nodiscard]] void* find(const char* name) const;
    [[nodiscard]] void* require(const char* name) const;

    void* handle_;
    Statuses statuses_;
};

/// Owns what a library's "create" function writes through its first argument.
template <class T = Handle>
class Owned {
public:
    template <class... Parameters>
    Owned(const Library& library, Symbol<int(T*, Parameters...)> create, Symbol<int(T)> destroy,
          std::type_identity_t<Parameters>... arguments)
        : destroy_(library.get(destroy)) {
        library.call(create, &value_, arguments...);
    }
    Owned(const Owned&) = delete;
    Owned& operator=(const Owned&) = delete;
    ~Owned() { destroy_(value_); }

    T operator*() const { return value_; }

private:
    int (*destroy_)(T);
    T value_{};
};

} // namespace gpuenv::probe::cuda
