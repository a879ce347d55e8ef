#include "core/sources/downloads.hpp"

#include <algorithm>
#include <map>

#include "core/base/text.hpp"
#include "core/files/look_alikes.hpp"
#include "core/files/paths.hpp"

namespace falcongpu {
namespace {

// apt-get download saves doc_2.0_all.deb as doc_1%3a2.0_all.deb if its version is 1:2.0.
std::string without_epoch(std::string_view name) {
  const std::size_t version = name.find('_') + 1;
  const std::size_t colon = name.find("%3a", version);
  if (version == 0 || colon == std::string_view::npos) return std::string(name);
  return concat(name.substr(0, version), name.substr(colon + 3));
}

class NamedDownloads {
 public:
  NamedDownloads(ListChain chain, const Filter& filter, Warnings& warnings)
      : listed_(chain.take_all()),
        unread_index_(std::move(chain.unread_index)),
        filter_(filter),
        warnings_(warnings),
        uses_(listed_.size(), Use::none) {
    for (std::size_t at = 0; at < listed_.size(); ++at)
      by_last_.emplace(last_component(listed_[at].name()), at);
  }

  void add(const std::string& path) {
    refuse_stream(path);
    std::vector<std::size_t> namesakes;
    for (auto [each, end] = by_last_.equal_range(last_component(path)); each != end; ++each)
      namesakes.push_back(each->second);
    if (take_in_place(path, namesakes)) return;
    std::erase_if(namesakes,
                  [this](std::size_t at) { return !listed_[at].listed; });  // the twin of a Release
    try {
      const InputFile is_a_file(path, Links::follow);
    } catch (const FileError& error) {
      const Code code = error.code() == Code::folder_not_file ? Code::folder_after_list : error.code();
      return operand(path, Origin::operand).settle({Status::error, {code, error.what()}});
    }
    const auto name_of_entry = [this](std::size_t at) { return listed_[at].name(); };
    if (namesakes.empty()) return reject(path, why_unlisted(last_component(path)));
    const std::string_view first = name_of_entry(namesakes.front());
    const std::string_view last = name_of_entry(namesakes.back());
    if (first == last) return take_from_elsewhere(path, namesakes);
    reject(path, {Code::listed_twice,
                  concat("the list has several files of that name, such as ", first, " and ", last)});
  }

  Downloads finish(Skips& skips) {
    skip_where(listed_, skips, [&](const Entry& entry) -> std::optional<Skip> {
      const Use use = uses_[static_cast<std::size_t>(&entry - listed_.data())];
      if (use == Use::in_place || (entry.settled && !was_not_read(entry))) return std::nullopt;
      if (entry.settled && lacks_one_) return std::nullopt;  // it may be why
      if (use == Use::elsewhere) return Skip::none;
      if (entry.skip_unless_named) return entry.skip_unless_named;
      return filter_.exclusions().covers(entry.name()) ? Skip::excluded : Skip::not_named;
    });
    std::ranges::move(operands_, std::back_inserter(listed_));
    drop_repeats(listed_);
    return {std::move(listed_), some_count_};
  }

 private:
  enum class Use : u8 { none, elsewhere, in_place };

  static bool was_not_read(const Entry& index) {
    return index.settled->status == Status::missing ||
           (index.settled->why && index.settled->why->code == Code::index_unreadable);
  }

  Entry& operand(const std::string& path, Origin origin) {
    return operands_.emplace_back(
        path, last_component(path).empty() ? path.size() : last_component(path).size(), origin);
  }

  // A link among the folders may put the file in several places, and it must then match each.
  bool take_in_place(const std::string& path, const std::vector<std::size_t>& namesakes) {
    bool found = false;
    for (const std::size_t at : namesakes) {
      if (!same_file(folder_of(listed_[at].path), folder_of(path))) continue;
      uses_[at] = Use::in_place;
      found = true;
      listed_[at].skip_unless_named.reset();
      if (!is_present(path) && !listed_[at].settled)  // in every shard
        listed_[at].settle({Status::missing, {Code::absent, "it is listed, but there is no such file"}});
      some_count_ |= !filter_.exclusions().covers(listed_[at].name());
    }
    return found;
  }

  // Two indexes may list one name with different digests, and both must hold.
  void take_from_elsewhere(const std::string& path, const std::vector<std::size_t>& namesakes) {
    for (const std::size_t at : namesakes) {
      operand(path, Origin::listed).listed = listed_[at].listed->copy();
      uses_[at] = std::max(uses_[at], Use::elsewhere);
    }
    some_count_ |= !filter_.exclusions().covers(last_component(path));
    if (const std::string_view name = listed_[namesakes.front()].name(); name != last_component(path))
      warnings_.note(concat(path, " is checked as ", name));
  }

  void reject(const std::string& path, Explanation why) {
    operand(path, Origin::operand).settle({Status::not_signed, std::move(why)});
    lacks_one_ |= !without_signature_ending(path) && !filter_.exclusions().covers(last_component(path));
  }

  Explanation why_unlisted(std::string_view last) {
    if (folded_.empty()) {
      for (const auto& [name, at] : by_last_) folded_.emplace(folded_name(name), name);
    }
    const auto alike = folded_.find(folded_name(last));
    if (alike != folded_.end() && alike->second != last) {
      return {Code::look_alike,
              concat("it is not in the list, but ", alike->second, " is, which differs only in ",
                     sole_difference(last, alike->second).value())};
    }
    if (const std::string plain = without_epoch(last); by_last_.contains(plain))
      return {Code::not_listed,
              concat("it is not in the list, but ", plain, " is, without the epoch that apt adds")};
    if (!unread_index_) return {Code::not_listed, "it is not in the list"};
    return {Code::maybe_in_unread_index,
            concat("it was not found, but the index ", *unread_index_, " was not read")};
  }

  Entries listed_;
  std::optional<std::string> unread_index_;
  const Filter& filter_;
  Warnings& warnings_;
  std::vector<Use> uses_;
  std::multimap<std::string_view, std::size_t> by_last_;
  std::map<std::string, std::string_view> folded_;  // made when a file is not found
  Entries operands_;
  bool some_count_ = false;
  bool lacks_one_ = false;
};

}  // namespace

Downloads choose_named(ListChain chain, const std::vector<std::string>& paths, const Filter& filter,
                       Skips& skips, Warnings& warnings) {
  NamedDownloads downloads(std::move(chain), filter, warnings);
  for (const std::string& path : paths) downloads.add(path);
  return downloads.finish(skips);
}

Downloads choose_present(ListChain chain, const Filter& filter, Skips& skips, Warnings& warnings) {
  LookAlikes look_alikes;
  const auto is_excluded = [&filter](const Entry& entry) { return filter.exclusions().covers(entry.name()); };
  const auto is_listed = [&files = chain.files](std::string_view name) {
    return std::ranges::binary_search(files, name, {}, &Entry::name);
  };
  const auto why_skip = [&](const Entry& entry) -> std::optional<Skip> {
    if (entry.is_index() || is_excluded(entry) || is_present(entry.path)) return std::nullopt;
    const std::optional<std::string> alike =
        look_alikes.find(entry.path.substr(0, entry.name_at), entry.name());
    if (alike && !is_listed(*alike)) {
      warnings.add(
          {Code::look_alike, concat(*alike, " was not checked: it differs from the listed ", entry.name(),
                                    " only in ", sole_difference(*alike, entry.name()).value())});
    }
    return Skip::absent;
  };
  skip_where(chain.metadata, skips, why_skip);
  skip_where(chain.files, skips, why_skip);
  const bool some_count = !std::ranges::all_of(chain.files, is_excluded);
  return {chain.take_all(), some_count};
}

}  // namespace falcongpu
