// What a child writes to the report descriptor: lines of KEY, a tab and a value. A key may repeat.
//   done    its task ran to the end       detail  what to show for a pass
//   error   why it failed                 code    the failure's code, where the child can tell
//   lack    a kind, a name and two files, between tabs     frame   a file of the error's traceback
//   remark  a part that failed, in a check that passed
//   map     a line of its maps file       path, cuda, gpu, free: facts about the driver
#pragma once

#include "probe/process.hpp"

#include <unistd.h>

namespace gpuenv::probe {

inline void send_report(const std::string& key, const std::string& value) {
    for (const std::string& line : words(value, "\n")) {
        const std::string text = key + "\t" + line + "\n";
        if (write(report_descriptor, text.data(), text.size()) < 0) {
            return;
        }
    }
}

class Report {
public:
    Report() = default;
    explicit Report(const std::string& text) {
        for (const std::string& line : words(text, "\n")) {
            values_[line.substr(0, line.find('\t'))].push_back(after(line, "\t").value_or(""));
        }
    }

    [[nodiscard]] Strings lines(const std::string& key) const {
        const auto found = values_.find(key);
        return found == values_.end() ? Strings() : found->second;
    }
    [[nodiscard]] std::string text(const std::string& key) const { return join(lines(key), "\n"); }

private:
    std::map<std::string, Strings> values_;
};

} // namespace gpuenv::probe
