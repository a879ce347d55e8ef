#include "core/sources/list_chain.hpp"

#include <algorithm>
#include <set>

#include "core/base/text.hpp"
#include "core/entries/content_reader.hpp"
#include "core/files/paths.hpp"
#include "core/sources/index_forms.hpp"

namespace falcongpu {
namespace {

constexpr unsigned kDeepestChain = 16;

class ChainReader {
 public:
  ChainReader(const std::string& path, const ListFormat& format, const std::optional<Fingerprint>& signer,
              const Filter& filter, Skips& skips, const Context& context)
      : path_(path), format_(format), signer_(signer), filter_(filter), skips_(skips), context_(context) {}

  ListChain run(Manifest list) {
    const bool by_hash = list.acquires_by_hash;
    Entries level = entries_in(std::move(list), path_, root_);
    if (format_.has_forms && filter_.options().files_are_here) {
      Entries copies = signer_ ? by_hash_copies(level, filter_) : Entries();
      excuse_absent_forms(level, by_hash ? std::span(copies) : std::span<Entry>(), filter_);
      if (filter_.scope().selection.paths.empty())  // otherwise one of those may be such a form
        skip_where(level, skips_, [](const Entry& form) { return form.skip_unless_named; });
      if (!by_hash) std::ranges::for_each(copies, [](Entry& copy) { copy.listed->index.reset(); });
      std::ranges::move(copies, std::back_inserter(level));
    }
    // Signatures that were made from a Release in version 0.1.0 cover only what it lists itself.
    const bool follows = format_.children && (signer_ || !format_.has_forms);
    if (format_.children && !follows && filter_.options().intent == Intent::verify &&
        std::ranges::any_of(level, &Entry::is_index))
      context_.warnings.note(
          concat("the packages are not checked, only what ", name_of_input(path_), " lists itself"));
    chain_.has_companions = format_.has_companions;
    const bool is_metadata =
        follows && format_.lists_metadata && std::ranges::any_of(level, &Entry::is_index);
    if (follows) require_no_empty_archive(level);
    for (unsigned depth = 0; !level.empty(); ++depth) {
      Entries next = follows ? read_indexes(level) : Entries();
      for (Entry& entry : level) {
        const bool among_metadata = (depth == 0 && is_metadata) || (follows && entry.is_index());
        (among_metadata ? chain_.metadata : chain_.files).push_back(std::move(entry));
      }
      if (!next.empty() && depth == kDeepestChain)
        throw Error(Code::list_malformed,
                    concat(path_, ": its indexes are nested more than ", kDeepestChain, " deep"));
      drop_repeats(level = std::move(next));  // packages for all architectures are in every index
    }
    drop_repeats(chain_.metadata);
    drop_repeats(chain_.files);
    tell_of_exclusions();
    chain_.root_prefix = root_.prefix;
    return std::move(chain_);
  }

 private:
  Entries entries_in(Manifest list, const std::string& path, const ListRoot& root) {
    if ((listed_ += list.entries.size()) > kLongestManifest * 4)
      throw Error(Code::list_too_large,
                  concat(path_, " leads to more than ", with_commas(kLongestManifest * 4), " entries"));
    Entries entries = entries_of_list(std::move(list), path, root, filter_, skips_, context_);
    if (!signer_ || std::ranges::all_of(entries, &Entry::has_listed_digest)) return entries;
    throw Error(Code::list_without_digests,
                path + " lists paths without digests, so it says nothing of their content");
  }

  // A compressor that failed leaves such a file, which would pass for an index of nothing.
  void require_no_empty_archive(const Entries& listed) const {
    for (const Entry& index : listed) {
      if (index.is_index() && index.listed->size == 0 && index_name(index.name()) != index.name() &&
          !filter_.exclusions().covers(index.name()))
        throw Error(Code::list_damaged,
                    concat(path_, " lists ", index.name(), " with no bytes, so that index was cut short"));
    }
  }

  // What an excluded index lists is in no report, since it is never read.
  void tell_of_exclusions() const {
    const auto index = std::ranges::find_if(chain_.metadata, [this](const Entry& entry) {
      return entry.is_index() && !followed_.contains(*entry.listed->index) &&
             filter_.exclusions().covers(entry.name());
    });
    const bool none_is_left = std::ranges::all_of(
        chain_.files, [this](const Entry& file) { return filter_.exclusions().covers(file.name()); });
    if (index != chain_.metadata.end()) {
      const std::string text =
          concat("the files listed in excluded indexes, such as ", index->name(), ", were not checked");
      none_is_left ? context_.warnings.add({Code::none, text}) : context_.warnings.note(text);
    } else if (none_is_left && !chain_.files.empty() && !followed_.empty()) {
      context_.warnings.add(
          {Code::none, "every file that the indexes list is excluded, so only the indexes were checked"});
    }
  }

  // Its bytes, if they are the listed ones.
  std::optional<std::string> read_checked(Entry& index) const try {
    std::string bytes = read_manifest_bytes(index.path);
    const HashKind hash = index.listed_hash_or(HashKind::sha256);
    const Content content = Content::of_bytes(bytes, with_listed_hashes(HashSet(hash), index));
    const std::optional<Finding> objection = compare_with_list(content, index);
    if (objection || signer_) {
      index.settled = std::make_unique<Outcome>(content.outcome(hash));
      index.settled->key = signer_;
      index.settled->conclude(objection.value_or(Finding{Status::valid}));
    }
    return objection ? std::nullopt : std::optional(std::move(bytes));
  } catch (const FileError& error) {
    index.settle(error.absent() ? Finding{Status::missing,
                                          {format_.has_forms ? Code::index_form_absent : Code::index_absent,
                                           "it is a listed index, but there is no such file"}}
                                : index.finding_for(error));
    return std::nullopt;
  }

  [[nodiscard]] ListRoot root_for(const Entry& index) const {
    const std::optional<std::string>& given = filter_.scope().selection.root;
    ListRoot root = root_of_list(path_, *format_.children, given);
    const std::string as_listed = root_.prefix + root_.name_prefix + *index.listed->index;
    root.flat_folder = root_of_list(as_listed, *format_.children, given).flat_folder;
    return root;
  }

  // Checks one form of each index, in every shard, and returns what they list.
  Entries read_indexes(Entries& level) {
    Entries all;
    std::set<std::string_view> tried;
    const auto is_wanted = [this](const Entry& entry) {
      return entry.is_index() && !entry.skip_unless_named && !followed_.contains(*entry.listed->index) &&
             !filter_.exclusions().covers(entry.name());
    };
    for (Entry& index : level) {
      if (!is_wanted(index) || (format_.has_forms && !can_be_decompressed(index))) continue;
      checkpoint();
      tried.insert(*index.listed->index);
      const std::optional<std::string> bytes = read_checked(index);
      if (!bytes) continue;
      followed_.insert(*index.listed->index);
      std::ranges::move(
          entries_in(parse_index(*bytes, index.path, *format_.children), index.path, root_for(index)),
          std::back_inserter(all));
    }
    for (Entry& index : level) {
      if (index.is_index() && !followed_.contains(*index.listed->index) && !chain_.unread_index)
        chain_.unread_index = *index.listed->index;
      if (!is_wanted(index) || tried.contains(*index.listed->index) || !read_checked(index)) continue;
      index.settle(
          {Status::error,
           {Code::index_unreadable, "its packages were not checked, as its compression is not read"}});
    }
    return all;
  }

  const std::string& path_;
  const ListFormat& format_;
  const std::optional<Fingerprint>& signer_;
  const Filter& filter_;
  Skips& skips_;
  const Context& context_;
  const ListRoot root_ = root_of_list(path_, format_.kind, filter_.scope().selection.root);
  std::set<std::string> followed_;
  u64 listed_ = 0;
  ListChain chain_;
};

}  // namespace

Entries ListChain::take_all() {
  Entries all = std::move(files);
  if (metadata.empty()) return all;
  std::ranges::move(metadata, std::back_inserter(all));
  drop_repeats(all);
  return all;
}

ListChain follow_list(Manifest list, const std::string& path, const std::optional<Fingerprint>& signer,
                      const Filter& filter, Skips& skips, const Context& context) {
  if (list.was_clear_signed)
    context.warnings.note(concat("the OpenPGP signature in ", name_of_input(path), " is not checked"));
  if (list.unread_digests) {
    context.warnings.add(
        {Code::none, concat(name_of_input(path), ": only the entries' own digests are checked, not ",
                            excerpt(*list.unread_digests))});
  }
  const ListFormat& format = format_of(list.kind);
  if (format.tell_of_gaps != nullptr)
    format.tell_of_gaps(list, path, filter.scope().selection.paths, context.warnings);
  return ChainReader(path, format, signer, filter, skips, context).run(std::move(list));
}

void add_manifest(const Filter& filter, Listing& listing, const Context& context) {
  const std::string path = filter.scope().selection.manifest.value_or("-");
  Manifest list = parse_manifest(read_manifest_bytes(path), name_of_input(path));
  ListChain chain = follow_list(std::move(list), path, std::nullopt, filter, listing.skips, context);
  Entries entries = chain.take_all();
  if (std::ranges::none_of(entries, &Entry::has_listed_digest)) {
    if (!filter.options().files_are_here && !entries.empty()) {
      throw Error(Code::list_without_digests,
                  name_of_input(path) +
                      " lists paths without digests, so without the files there is nothing to sign");
    }
    set_folders_aside(entries, filter, listing);
  }
  listing.root_prefix = chain.root_prefix;
  listing.list_names_every_file = chain.names_every_file();
  filter.sift(std::move(entries), listing);
}

}  // namespace falcongpu
