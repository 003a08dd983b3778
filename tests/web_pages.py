"""Pages for the tests of web-fetch, which are served as https://a.test/docs/page."""

# Why, the HTML, and its Markdown.
MARKDOWN = [
    ("white space collapses", "<p> a\n  b&nbsp;c </p><p>d &amp; &eacute;", "a b c\n\nd & é"),
    (
        "headings stay on a line",
        "<h1>A<br>b</h1>x<h3><b>C</b></h3><h2> </h2>y",
        "# A b\n\nx\n\n### C\n\ny",
    ),
    ("a title stands in for h1", "<title> A\n b </title>x", "# A b\n\nx"),
    ("but only then", "<title>T</title><h1>H</h1>", "# H"),
    ("marks hug their words", "a<b> b </b>c<i></i> <s>d</s>", "a **b** c ~~d~~"),
    (
        "neighbouring marks join",
        "<b>a</b><strong>b<b>c</b></strong> <tt>d</tt><tt>e</tt>",
        "**abc** `de`",
    ),
    ("a mark spans paragraphs", "<b><p>a<p>b", "**a**\n\n**b**"),
    ("misnested tags", "<b>a<i>b</b> c</i>", "**a*b*** *c*"),
    ("powers do not run together", "10<sup>3</sup>", "10<sup>3</sup>"),
    ("breaks", "a<br>b<br><br>c<hr>d", "a\nb\n\nc\n\n---\n\nd"),
    (
        "prose is no syntax",
        "<p># a<p>1. b<p>- *c* `d` [e](f)",
        "\\# a\n\n1\\. b\n\n\\- \\*c* \\`d\\` [e\\](f)",
    ),
    ("names can be copied", "__init__ Vec&lt;T&gt; 2 * 3 C:\\dir", "__init__ Vec<T> 2 * 3 C:\\dir"),
    (
        "nested lists",
        "<ul><li>a<ol start=9><li>b<li>c<ul><li>d</ul></ol><li>e</ul>f",
        "- a\n  9. b\n  10. c\n      - d\n- e\n\nf",
    ),
    ("a list counts down", "<ol reversed><li>a<li>b</ol>", "2. a\n1. b"),
    ("a list with no item around it", "<ul><li>a</li><ul><li>b</ul></ul>", "- a\n  - b"),
    (
        "tasks",
        "<ul><li><input type=checkbox checked>a<li><input type=checkbox>b</ul>",
        "- [x] a\n- [ ] b",
    ),
    ("definitions", "<dl><dt>a<dd>b<dt>c<dd>d</dl>", "- a\n  b\n- c\n  d"),
    (
        "quotes",
        "a<blockquote><p>b<p>c<blockquote>d</blockquote></blockquote>e",
        "a\n\n> b\n>\n> c\n>\n> > d\n\ne",
    ),
    ("code holds backticks", "<code>a`b *c</code>", "`` a`b *c ``"),
    (
        "a block keeps its layout",
        '<pre>\n<code class="x language-c++">  a\n\n<b>\tb</b> &lt;\n</code>'
        "<button>Copy</button></pre>",
        "```c++\n  a\n\n\tb <\n```",
    ),
    ("a block holds a fence", "<pre>```\r\na<br>b</pre>", "````\n```\na\nb\n````"),
    (
        "a block of line elements",
        '<div class="highlight-py"><pre><div>a</div><div>b</div></pre></div>',
        "```py\na\nb\n```",
    ),
    (
        "a block in an item",
        "<ol><li>a<pre>b\n\nc</pre></ol>",
        "1. a\n\n   ```\n   b\n\n   c\n   ```",
    ),
    (
        "relative links",
        '<a href="../x?a=1&amp;b">a</a> <a href=//b.test>b</a> <a href="#c">[c]</a>',
        "[a](https://a.test/x?a=1&b) [b](https://b.test) [\\[c\\]](https://a.test/docs/page#c)",
    ),
    (
        "sloppy links",
        '<a href=" é (1|\n%.html ">a</a>',
        "[a](<https://a.test/docs/%C3%A9%20(1%7C%25.html>)",
    ),
    ("a base", '<base href="/v2/"><a href=x>a</a>', "[a](https://a.test/v2/x)"),
    ("links that lead nowhere", '<a href="JavaScript:x()">a</a> <a>b</a><a href=c></a>', "a b"),
    ("a link in code", "<code><a href=/f>f()</a></code>", "[`f()`](https://a.test/f)"),
    ("a link around blocks", "<a href=/x><h2>a</h2><p>b</p></a>", "## [a](https://a.test/x)\n\nb"),
    ("permalinks", '<h2><a href="#a">A</a><a href="#a"> ¶</a></h2>', "## A"),
    (
        "images",
        '<a href=/x><img src=/i alt=A></a> <img src=/j alt=""><img src="data:," alt=B>',
        "[![A](https://a.test/i)](https://a.test/x) B",
    ),
    (
        "a table",
        "<table><caption>c<tr><th>a<th>b<tr><td><p>1|2<p>3<td><code>|</code></table>x",
        "c\n\n| a | b |\n| --- | --- |\n| 1\\|2<br>3 | `\\|` |\n\nx",
    ),
    (
        "spans keep cells in their columns",
        "<table><tr><td rowspan=2>a<td colspan=2>b<tr><td>c<td>d</table>",
        "| | | |\n| --- | --- | --- |\n| a | b |  |\n|  | c | d |",
    ),
    (
        "a table for layout",
        "<table><tr><td><h2>a</h2><td>b<tr><td>c<td>d</table>",
        "## a\n\nb\n\nc\n\nd",
    ),
    (
        "a formula",
        "<math><mi>x</mi><annotation encoding=application/x-tex>x^2</annotation></math>",
        "`x^2`",
    ),
    (
        "main comes first",
        "<nav>menu</nav><main>a</main><footer>end</footer>",
        "a\n\n---\n\nmenu\n\nend",
    ),
    ("main alone", "<main>a</main>", "a"),
    (
        "what is not shown is dropped",
        "<style>x</style>a<script>x('<p>')</script><!-- x --><template>x</template>"
        "<svg><text>x</svg>"
        "<i hidden>x</i><i aria-hidden=TRUE>x</i><i style='color:red; DISPLAY : none'>x</i>"
        "<i style=visibility:hidden>x</i><select><option>x</select><dialog>x</dialog>"
        "<code>b<i hidden>x</i></code>",
        "a`b`",
    ),
    (
        "what is shown is kept",
        "<body style=display:none><u aria-hidden=false>a</u><u hidden=until-found>b</u>"
        "<u style=--display:none>c</u><noscript>d</noscript>",
        "abcd",
    ),
    ("and what a script would show", "<p role=tabpanel hidden>a<p hidden id=S:1>b", "a\n\nb"),
]

# The label, Python's name for it, and a text.
CHARSETS = [
    ("ISO-8859-1", "cp1252", "Grüße für 5 €"),
    ("latin2", "iso8859-2", "Příliš žluťoučký"),
    ("windows-1251", "cp1251", "Привет, мир"),
    ("KOI8-R", "koi8-r", "Привет, мир"),
    ("iso-8859-7", "iso8859-7", "Καλημέρα"),
    ("windows-1256", "cp1256", "مرحبا"),
    ("windows-874", "tis-620", "สวัสดี"),
    ("Shift_JIS", "shift_jis", "日本語の表示ｶﾅ"),
    ("EUC-JP", "euc-jp", "日本語の表示"),
    ("ISO-2022-JP", "iso2022-jp", "日本語の表示"),
    ("gb2312", "gbk", "中文网页镕"),
    ("gb18030", "gb18030", "中文ß😀𠀀"),
    ("big5", "big5", "中文網頁功"),
    ("ks_c_5601-1987", "cp949", "한국어 똠"),
]


def attributes(count):
    return " ".join(f"a{number}" for number in range(count))


# Each takes a parser without limits quadratic time, or overflows its stack.
AWKWARD = {
    "blocks": lambda: "<div>" * 30_000,
    "lists": lambda: "<ul><li>a" * 10_000,
    "quotes": lambda: "<blockquote>a" * 10_000,
    "tables": lambda: "<table><tr><td>" * 10_000,
    "marks": lambda: "".join(f"<b id={number}><i>a" for number in range(10_000)),
    "foreign": lambda: "<math>" + "<mrow>" * 10_000,
    "forms": lambda: "<form><div></form>" * 10_000,
    "attributes": lambda: f"<p {attributes(100_000)}>",
    "spans": lambda: "<table>" + "<tr><td colspan=999999999 rowspan=0>a<td>b" * 1000 + "</table>",
}
