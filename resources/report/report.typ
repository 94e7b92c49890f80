// The PDF report. Its content arrives as JSON and is only ever placed as text, never evaluated.
// The sections stand apart so that a change to one leaves the page's style, and Typst's cache, as they were.
#let (sections, ..data) = json("content.json")
// For each figure that found no room, whether it floats to the next page.
#let floats = json("floats.json")

#let sans = "Liberation Sans"
#let ink = rgb("#1f2328")
#let muted = rgb("#57606a")
#let accent = rgb("#14507a")
#let width = data.width * 1pt
#let side = ((if data.paper == "a4" { 210mm } else { 8.5in }) - width) / 2
#let (top-margin, bottom-margin) = (20mm, 19mm)

#set document(title: data.title, author: if data.author == "" { () } else { data.author }, description: data.notes.join("\n"))
#set page(
  paper: data.paper,
  margin: (x: side, top: top-margin, bottom: bottom-margin),
  header-ascent: 46%,
  header: context if here().page() > 1 { text(font: sans, size: 8pt, fill: muted, data.running_title) },
  footer: context text(font: sans, size: 8pt, fill: muted)[
    #data.maker #h(1fr) #counter(page).display("1 of 1", both: true)
  ],
)
#set text(font: "Libertinus Serif", size: 10pt, fill: ink, lang: "en", region: "gb", costs: (hyphenation: 400%))
#set par(justify: true, leading: 0.54em, spacing: 0.95em)
#set list(indent: 0.4em, spacing: 0.65em)

// A very long name may break after its punctuation or, failing that, anywhere.
#let prose(words) = words.replace(regex("[!-~\p{Latin}\p{Greek}\p{Cyrillic}]{32,}"), word => {
  word.text.replace(regex("[^_:/]{0,24}[_:/]+|.{24}"), piece => piece.text + "\u{200b}")
})

#set heading(numbering: (..levels) => if levels.pos().len() == 1 { str(levels.at(0)) })
#show heading: it => {
  set text(font: sans, size: if it.level == 1 { 12pt } else { 9.5pt }, fill: if it.level == 1 { accent } else { ink })
  set par(justify: false)
  block(above: if it.level == 1 { 16pt } else { 12pt }, below: 7pt, sticky: true, {
    if it.level == 1 { counter(heading).display() + h(0.7em) }
    it.body
  })
}

#let led(lead, words) = if lead == "" { prose(words) } else { strong(prose(lead)) + " " + prose(words) }

#let small(size, body) = {
  set text(font: sans, size: size, hyphenate: false)
  set par(justify: false, leading: 0.5em, spacing: 0.7em)
  body
}

#let caption(label, index, words) = small(8.5pt, led(label + ".", if index == 0 { words } else { "Continued" }))

#let notice(it) = {
  let (bar, tint) = (
    verdict: (accent, rgb("#eef4f9")),
    warning: (rgb("#b45f06"), rgb("#fdf5e8")),
    info: (rgb("#8c959f"), rgb("#f5f6f8")),
  ).at(it.level)
  set par(justify: false)
  set text(size: if it.level == "verdict" { 10.5pt } else { 9.5pt })
  block(width: 100%, fill: tint, stroke: (left: 2pt + bar), inset: (x: 9pt, y: 7pt), breakable: it.text.len() > 1200, {
    if it.level == "verdict" and it.lead != "" {
      block(below: 7pt, text(font: sans, weight: "bold", fill: accent, prose(it.lead)))
      prose(it.text)
    } else { led(it.lead, it.text) }
  })
}

#let cell(lines) = if lines.at(0).at(1) == none { lines.at(0).at(0) } else {
  stack(spacing: 0.5em, ..lines.map(((words, indent)) => {
    // The overhang on the left keeps rounding in the widths from wrapping a number.
    align(right, pad(right: indent * 1pt, left: -1em, text(kerning: false, words)))
  }))
}

// Over the repeated header of a table that began on an earlier page.
#let carried-over(label) = context {
  if query(selector(<table-start>).before(here())).last().location().page() < here().page() {
    place(top + left, dy: -11pt, box(width: width, caption(label, 1, "")))
  }
}

#let table-part(part, label, note) = small(part.size * 1pt, {
  let across = table.cell.with(colspan: part.widths.len(), align: left)
  let row-cells(row) = if row.style == "group" {
    across(inset: (top: 0.65em), text(fill: accent, weight: "bold", prose(row.cells.at(0).at(0).at(0))))
  } else { row.cells.map(lines => if row.style == "strong" { strong(cell(lines)) } else { cell(lines) }) }
  // A cell in an unseen first column spans the rows that must share a page.
  let tie(rows) = table.cell(rowspan: rows, breakable: false, inset: 0pt, none)
  let (..runs, last) = part.runs
  table(
    columns: (0pt, ..part.widths.map(each => each * 1pt)),
    stroke: none,
    inset: (x: data.padding * 1pt, y: 0.38em),
    align: (x, y) => (if x > 0 and part.numeric.at(x - 1) { center } else { left }) + (if y == 1 { bottom } else { top }),
    table.header(
      tie(2),
      across(inset: 0pt, carried-over(label)),
      table.hline(y: 1, stroke: 0.8pt + ink),
      ..part.titles.map(title => table.cell(inset: (y: 0.48em), strong(title))),
      table.hline(y: 2, stroke: 0.4pt + ink),
    ),
    ..runs.map(run => (tie(run.len()), run.map(row-cells))).flatten(),
    tie(last.len() + 1),
    ..last.map(row-cells).flatten(),
    across(
      stroke: (top: 0.8pt + ink),
      inset: (x: 0pt, top: if note == "" { 0pt } else { 5pt }, bottom: 0pt),
      text(size: 7.5pt, fill: muted, prose(note)),
    ),
  )
})

#let show-table(it) = for (index, part) in it.parts.enumerate() {
  block(above: 12pt, below: 5pt, sticky: true, [#caption(it.label, index, it.caption)#metadata(none)<table-start>])
  block(above: 5pt, below: 12pt, table-part(part, it.label, if index == it.parts.len() - 1 { it.note } else { "" }))
}

#let show-figure(it) = for (index, picture) in it.pages.enumerate() {
  let name = it.label + "." + str(index)
  let body = block(width: 100%, above: 10pt, below: 12pt, breakable: false, {
    [#metadata((name: name, label: it.label, opens: it.opens, closes: it.closes))<picture>]
    block(width: 100%, below: 4pt, align(center, image(bytes(picture), format: "svg", alt: it.caption)))
    caption(it.label, index, it.caption)
    if index == 0 and it.reading != "" { block(above: 4.5pt, small(8pt, text(fill: muted, prose(it.reading)))) }
    place([#metadata(name)<picture-end>])
  })
  if floats.at(name, default: false) { place(top, float: true, clearance: 22pt, body) } else { body }
}

#let show-code(it) = {
  block(above: 15pt, below: 7pt, sticky: true, caption(it.label, 0, it.caption))
  set par(justify: false)
  show raw: set text(size: 8pt)
  // Only a word longer than the line is broken, so that the code can be copied.
  let code = it.text.trim("\n").replace(regex("\S{88}"), run => run.text + "\u{200b}")
  block(width: 100%, below: 15pt, fill: rgb("#f5f6f8"), inset: 8pt, raw(code, block: true))
}

#let show-block = (
  Paragraph: it => par(led(it.lead, it.text)),
  Bullets: it => if it.fine_print {
    set text(size: 8.5pt)
    set par(justify: false, hanging-indent: 1.5em, leading: 0.45em, spacing: 0.55em)
    it.items.map(item => par(prose(item))).join()
  } else { list(tight: false, ..it.items.map(prose)) },
  Subheading: it => heading(level: 2, numbering: none, prose(it.text)),
  Notice: notice,
  Table: show-table,
  Figure: show-figure,
  Code: show-code,
)

#block(width: 100%, below: 14pt, inset: (bottom: 9pt), stroke: (bottom: 0.8pt + accent), {
  set par(justify: false, leading: 0.45em)
  set text(font: sans, hyphenate: false)
  block(below: 10pt, text(size: 17pt, weight: "bold", prose(data.title)))
  if data.author != "" { block(below: 7pt, text(size: 11pt, prose(data.author))) }
  text(size: 10pt, fill: muted, prose(data.subtitle))
})
#for note in data.notes { par(prose(note)) }

#let place-anchor = place([#metadata(none)<anchor>])
#let is-heading(blocks, place) = place < 0 or place == blocks.len() or blocks.at(place).kind == "Subheading"

#place-anchor
#for section in sections {
  // A figure that floats stays among the results.
  if section.is_methods { place.flush() }
  heading(prose(section.title))
  for (place, it) in section.blocks.enumerate() {
    show-block.at(it.kind)(it + (opens: is-heading(section.blocks, place - 1), closes: is-heading(section.blocks, place + 1)))
    if it.kind != "Subheading" { place-anchor }
  }
}

// The figures that leave much of a page blank, or pass one that floats. `excess` is the height that they lack.
#context {
  let floor = page.height - bottom-margin
  let crowded = ()
  for picture in query(<picture>).filter(picture => picture.value.name not in floats) {
    let (at, it) = (picture.location(), picture.value)
    let before = query(selector(<anchor>).before(at)).last().location().position()
    let end = query(selector(<picture-end>).after(at)).first().location().position()
    let room = floor - before.y
    if query(selector(<picture>).before(at)).any(earlier => earlier.location().page() > at.page()) {
      crowded.push(it + (excess: none, may-float: true))
    } else if before.page < at.page() and room > 0.12 * floor {
      // A heading must have something under it, on the page that the figure leaves.
      let may-float = not it.opens or (not it.closes and room > 0.25 * floor)
      crowded.push(it + (excess: (end.y - top-margin + 20pt - room).pt(), may-float: may-float))
    }
  }
  [#metadata(crowded)<crowded-out>]
}
