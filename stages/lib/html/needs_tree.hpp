#pragma once

namespace weirline::stages {

// Thrown where a browser would move text, at formulas, and at rare markup that myhtml reads in its own way.
// Leaving those pages to the tree keeps a page's text the same under every option.
struct NeedsTree {};

}  // namespace weirline::stages
