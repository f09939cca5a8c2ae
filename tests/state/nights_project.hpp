// A random pipeline for the nights test, with its folder and the server that it calls.

#pragma once

#include "state/killing.hpp"
#include "state/nights_sinks.hpp"
#include "support/cutting_proxy.hpp"

#include <csignal>

namespace weirline::testing::runs::nights {

struct Design {
    // A third of the designs have a second sink, and there only one of the two prunes.
    Design(Dice& dice, const Sink& first)
        : sinks{first}, outputs{{dice.one_in(2), first.documents, first.has_own_key()}} {
        if (dice.one_in(3)) {
            sinks.push_back(all_sinks()[dice.below(all_sinks().size())]);
            outputs.push_back({!outputs[0].prunes, sinks[1].documents, sinks[1].has_own_key()});
        }
        const Needs needs = std::ranges::max(sinks, {}, &Sink::needs).needs;
        source = needs == Needs::lasting_items
                     ? dice.pick({Source::keyed_rows, Source::files})
                     : dice.pick({Source::plain_rows, Source::keyed_rows, Source::files});
        may_repeat = needs == Needs::nothing || source != Source::plain_rows;
        is_ordered = dice.one_in(4);
        concurrency = dice.pick({1, 8});
    }

    static std::string name_of(std::size_t output) { return fmt::format("out{}", output); }

    std::string pipeline(const std::string& url) const {
        std::string text = fmt::format("state: state\ngrace: 10ms\nordered: {}\nstages:\n", is_ordered);
        if (source == Source::plain_rows) text += "- read: {path: in.jsonl}\n";
        if (source == Source::keyed_rows)
            text += "- {read: {path: in.jsonl}, key: '{{name}}', version: '{{edition}}'}\n";
        if (source == Source::files) text += "- read: {path: in}\n- decode\n";
        text += fmt::format(R"(- transform: {{each: {}parts, as: part, keep: [part]}}
- {{fetch: {{url: '{}/{{{{part.text}}}}'}}, retry: 1, concurrency: {}}}
- name: made
  transform:
    set: {{id: part.id, group: part.group, place: part.place, text: part.text}}
    keep: [id, group, place, text]
)",
                            source == Source::files ? "data." : "", url, concurrency);
        for (std::size_t output = 0; output < sinks.size(); ++output) {
            std::string options = sinks[output].options + (outputs[output].prunes ? ", prune: true" : "");
            options.replace(options.find("NAME"), 4, name_of(output));
            text += fmt::format("- {{from: made, {}: {{{}}}}}\n", sinks[output].kind, options);
        }
        return text;
    }

    std::vector<Sink> sinks;
    std::vector<Output> outputs;
    Source source;
    bool may_repeat;
    bool is_ordered;
    int concurrency;
};

// How a command is cut short, if it gets that far.
struct Cut {
    std::size_t at_disk_moment = 0;
    std::size_t at_request = 0;  // Counted from 1. That request is never answered.
    int signal = 0;
    // These the command has to outlast. The program of `changes` crashes once too.
    std::size_t at_message = 0;  // To or from PostgreSQL.
    bool restarts_server = false;
};

class Project {
public:
    explicit Project(const Design& design) : design_(design) {
        std::string pipeline = design.pipeline(server_.url());
        if (std::ranges::count(design.sinks, "postgres", &Sink::kind) > 0) {
            here_.write("postgres.url", postgres_.emplace().url());
            pipeline +=
                "params: {postgres: '" + postgres_->url(proxy_.emplace(postgres_->port()).port()) + "'}\n";
        }
        for (std::size_t output = 0; output < design.sinks.size(); ++output) {
            if (design.sinks[output].has_own_key())
                postgres_->ask("CREATE TABLE " + Design::name_of(output) +
                               "(number serial PRIMARY KEY, text text)");
        }
        here_.write("job.yaml", pipeline);
    }

    void set_input(const std::vector<Row>& input) const {
        if (design_.source != Source::files) {
            std::string lines;
            for (const Row& row : input) lines += json_of(row) + '\n';
            return here_.write("in.jsonl", lines);
        }
        std::filesystem::remove_all(here_.folder() / "in");
        for (const Row& row : input) {
            const std::string name = fmt::format("in/{}.json", row.id);
            here_.write(name, json_of(row));
            const auto time = std::chrono::sys_seconds(1'700'000'000s + row.stamp * 1s);
            std::filesystem::last_write_time(here_.folder() / name, std::chrono::file_clock::from_sys(time));
        }
    }

    Finished give(Strings arguments, const Faults& faults, const Cut& cut = {}) {
        arguments.insert(arguments.begin() + 1, "job.yaml");
        arguments.insert(arguments.begin(), WEIRLINE_BINARY);
        if (proxy_)
            proxy_->cut_at(cut.at_message,
                           [this, cut] { cut.restarts_server ? postgres_->restart() : void(); });
        if (cut.at_message > 0) here_.write("crash", "");
        std::unique_lock lock(mutex_);
        faults_ = faults;
        cut_ = cut;
        runner_.emplace(arguments, here_.folder(), dying_at(cut.at_disk_moment, here_));
        lock.unlock();
        Finished finished = runner_->wait();
        if (proxy_) proxy_->cut_at(0);
        lock.lock();
        runner_.reset();
        return finished;
    }

    std::vector<Strings> outputs() const {
        std::vector<Strings> texts;
        texts.reserve(design_.sinks.size());
        for (const Sink& sink : design_.sinks)
            texts.push_back(sink.read(here_, Design::name_of(texts.size())));
        return texts;
    }

private:
    static std::string json_of(const Row& row) {
        Strings parts;
        for (int part = 0; part < row.parts; ++part) {
            parts.push_back(fmt::format(R"({{"id":"{0}","group":"{1}","place":"{0}{2}","text":"{3}"}})",
                                        row.id, group_of(row.label()), part, row.text(part)));
        }
        return fmt::format(R"({{"name":"{}","edition":{},"parts":[{}]}})", row.id, row.edition,
                           fmt::join(parts, ","));
    }

    void answer(Exchange& exchange) {
        std::unique_lock lock(mutex_);
        const bool cuts = runner_ && cut_.at_request > 0 && --cut_.at_request == 0;
        if (cuts) runner_->signal(cut_.signal);
        const auto found = faults_.find(exchange.request.target.substr(1));
        // Not 404, which says that a page is gone.
        const int status = found == faults_.end() ? 200 : found->second == Fault::transient ? 503 : 400;
        lock.unlock();
        if (cuts) return exchange.hang();
        exchange.respond(status);
    }

    const Design& design_;
    const Workspace here_;
    std::optional<TestPostgres> postgres_;
    std::optional<CuttingProxy> proxy_;
    std::mutex mutex_;
    Faults faults_;
    Cut cut_;
    std::optional<Process> runner_;
    const HttpServer server_{[this](Exchange& exchange) { answer(exchange); }};
};

}  // namespace weirline::testing::runs::nights
