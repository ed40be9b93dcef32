import bz2
import gzip

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from listing_tagger import Label, UserError
from listing_tagger.catalogues.formats import archives, feed
from listing_tagger.catalogues.reader import read_labels, read_listings
from tests.catalogues.forms import delimited, grid, rss, zipped

ATOM = """<?xml version="1.0" encoding="ISO-8859-1"?>
<feed xmlns="http://www.w3.org/2005/Atom" xmlns:x="http://base.google.com/ns/1.0"
      xmlns:media="http://search.yahoo.com/mrss/">
  <title>The shop</title>
  <entry>
    <x:id>007</x:id><id>tag:shop,2024:7</id>
    <media:title>A photograph</media:title><title>Café <!-- no -->mug</title>
    <summary type="xhtml"><div><p>Holds</p><p>tea</p></div></summary>
    <x:shipping><x:country>DE</x:country><x:price>4.90 EUR</x:price></x:shipping>
    <x:price>12.50 EUR</x:price>
    <x:product_type>Sale</x:product_type><x:product_type>Mugs</x:product_type>
    <x:item_group_id>7</x:item_group_id>
  </entry>
</feed>"""


def test_an_atom_feed_gives_googles_attributes_and_not_those_of_its_shipping(save):
    assert list(read_labels(save(ATOM.encode("latin-1"), "feed"))) == [
        Label(
            "007", "Café mug", "Holds tea", None, None, 12.5, "EUR", category="Mugs", group_id="7"
        )
    ]


@pytest.mark.parametrize("entity", ['"ha ha ha"', 'SYSTEM "secret.txt"'])
def test_a_feeds_entities_are_neither_expanded_nor_fetched(save, tmp_path, monkeypatch, entity):
    monkeypatch.chdir(tmp_path)
    save("the secret", "secret.txt")
    content = f"<!DOCTYPE rss [<!ENTITY a {entity}>]><rss><item><title>Mug &a;</title></item></rss>"
    with pytest.raises(UserError, match="declares XML entities"):
        list(read_listings(save(content, "a.xml")))


def test_a_feeds_own_dtd_is_not_loaded(save, tmp_path):
    dtd = save('<!ENTITY a "the secret">', "feed.dtd")
    content = f'<!DOCTYPE rss SYSTEM "{dtd}"><rss><item><title>Mug &a;</title></item></rss>'
    assert "secret" not in next(read_listings(save(content, "a.xml"))).title


def test_items_that_were_read_are_let_go(save):
    sizes = []
    cells = feed._cells
    path = save(rss([{"id": n, "title": "Mug " * 50} for n in range(3_000)]), "a.xml")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            feed, "_cells", lambda item: sizes.append(len(item.getparent())) or cells(item)
        )
        assert len(list(read_listings(path))) == 3_000
    assert max(sizes) < 1_000


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (rss([{"title": "Mug"}])[:-10], "not well-formed XML"),
        (b"<rss><item><title>Pots & Pans</title></item></rss>", "not well-formed XML.*line 1"),
        (b"<?xml version='1.0'?><shop><item/></shop>", "not an RSS or Atom feed"),
        (b"<!DOCTYPE html><html><body>Sign in", "not an RSS or Atom feed"),
        (zipped({"a.csv": "title", "b.csv": "title"}), "one catalogue file. Found: a.csv, b.csv"),
        (zipped({"a.csv": delimited(grid())})[:-30], "cut short"),
        (bz2.compress(delimited(grid()))[:-30], "cut short"),
        (archives.zstd.compress(delimited(grid()))[:-30], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_feed_or_archive_gets_its_cause(save, content, message):
    with pytest.raises(UserError, match=message):
        list(read_listings(save(content, "file")))


@pytest.mark.parametrize(
    "pack",
    [
        gzip.compress,
        bz2.compress,
        archives.zstd.compress,
        lambda content: zipped({"a.csv": content}),
        lambda content: zipped({"xl/workbook.xml": content}),
        lambda content: zipped({"a.xlsx": zipped({"xl/workbook.xml": content})}),
    ],
)
def test_a_bomb_is_refused_before_its_first_row(save, monkeypatch, pack):
    monkeypatch.setattr(archives, "ANY_RATIO_BYTES", 1_000_000)
    with pytest.raises(UserError, match="over 200 times its size"):
        next(read_listings(save(pack(b"title\n" + b"Mug\n" * 400_000), "file")))


def test_a_large_file_that_shrinks_as_catalogues_do_is_no_bomb(save, monkeypatch):
    monkeypatch.setattr(archives, "ANY_RATIO_BYTES", 1_000)
    content = delimited([["id", "title"], *([n, "Enamel mug"] for n in range(5_000))])
    assert len(list(read_listings(save(gzip.compress(content), "file")))) == 5_000


def test_a_folder_of_parquet_files_is_one_table_with_its_partitions(tmp_path):
    rows = [
        {"id": "1", "title": "Tent", "brand": None, "category": "Camp > Tents"},
        {"id": "2", "title": "Mug", "brand": "Pellam", "category": "Home > Cups"},
    ]
    for row in rows:
        pq.write_to_dataset(pa.Table.from_pylist([row]), tmp_path, partition_cols=["category"])
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / ".part.crc").write_text("checksum")
    assert list(read_labels(tmp_path)) == [Label(**row) for row in rows]
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(UserError, match="deleted rows"):
        list(read_labels(tmp_path))


def test_a_folder_of_other_files_is_refused(tmp_path, save):
    with pytest.raises(UserError, match="holds no Parquet file"):
        list(read_listings(tmp_path))
    save("title\nMug\n")
    with pytest.raises(UserError, match="cannot be read as Parquet"):
        list(read_listings(tmp_path))


def test_a_stray_quote_in_a_feed_swallows_no_row(save):
    titles = ['"Arc floor lamp', "Wall lamp", 'Shade 12"', '"Bulb', 'Cord 6"']
    content = "id\ttitle\tprice\n" + "".join(f"{n}\t{title}\t5\n" for n, title in enumerate(titles))
    assert [row.title for row in read_listings(save(content, "a.tsv"))] == titles


def test_a_stray_quote_in_csv_spoils_one_row(save, caplog):
    content = 'id,title,price\n1,"Arc lamp,5\n2,Wall lamp,5\n3,Shade 12",5\n'
    assert [row.id for row in read_listings(save(content))] == ["2", "3"]
    assert "line 2: a quote is not closed" in caplog.text


@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize(
    "text", ["Big\nred, hot, nice", "<ul>\n\t\t<li>Big</li>\n\t\t</ul>", "a\tb"]
)
def test_a_quoted_cell_keeps_its_lines_and_delimiters(save, delimiter, text):
    rows = [["id", "title", "description"], [1, "Mug", text], [2, "Lamp", text]]
    path = save(delimited(rows, delimiter), "a.txt")
    assert [row.description for row in read_listings(path)] == [text, text]
