"""One small catalogue, saved in each of the ways that people save them."""

import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile
from xml.sax.saxutils import escape

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from listing_tagger import Label
from listing_tagger.catalogues.formats.archives import zstd

HEADER = ["id", "title", "description", "brand", "price", "currency", "category"]
GRADES = ["clarity", "conciseness"]
LABELS = [
    Label("007", "Café Mug, Ceramic; 350 ml", '<p class="a">Hot</p>\n\n<p>Cold</p>', "Pellam",
          None, 12.5, "USD", None, "Home > Kitchen > Drinkware", 1, 1),
    Label("008", '"Ultra" Laptop 14" laptop', None, None,
          None, 1299.0, "USD", None, "Electronics > Computers > Laptops", 1, 0),
    Label("0090", "Men's Tote Bag", "Zip pocket", "Oakhem",
          None, 45.99, "USD", None, "Fashion > Bags", 0, 0),
]  # fmt: skip

FORMS = {}


def form(name, *columns, lacks=(), **options):
    """`lacks` names the fields that this form has no place for."""

    def register(make):
        FORMS[name] = (make, {"column": list(columns), **options}, lacks)
        return make

    return register


def records(category=" > ".join, price=lambda amount: amount, grade=lambda value: value):
    return [
        {name: getattr(label, name) for name in HEADER}
        | {"category": category(label.category), "price": price(label.price)}
        | {name: grade(getattr(label, name)) for name in GRADES}
        for label in LABELS
    ]


def grid(header=HEADER + GRADES, **styles):
    return [list(header), *(list(record.values()) for record in records(**styles))]


def delimited(rows, delimiter=",", end="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue().replace("\n", end).encode()


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def workbook(**sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def parquet(rows):
    saved = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), saved)
    return saved.getvalue()


def zipped(members):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return saved.getvalue()


def ods(rows):
    def cell(value):
        if isinstance(value, int | float):
            return f'<table:table-cell office:value-type="float" office:value="{value}"/>'
        lines = "".join(f"<text:p>{escape(line)}</text:p>" for line in (value or "").split("\n"))
        return f'<table:table-cell office:value-type="string">{lines}</table:table-cell>'

    table = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="A">{table}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        }
    )


def rss(rows):
    def item(row):
        cells = (
            f"<g:{key}>{escape(str(value))}</g:{key}>"
            for key, value in row.items()
            if value is not None
        )
        return f"<item>{''.join(cells)}</item>\n"

    start = '<?xml version="1.0"?>\n<rss xmlns:g="http://base.google.com/ns/1.0"><channel>'
    return f"{start}<title>The shop</title>{''.join(map(item, rows))}</channel></rss>".encode()


def with_levels(*names, filler=None):
    rows = [[*HEADER[:-1], *GRADES, *names]]
    for record in records(category=list):
        path = record.pop("category")
        rows.append([*record.values(), *path, *[filler] * (3 - len(path))])
    return rows


def european(amount):
    return f"{amount:,.2f}".translate(str.maketrans(",.", ".,"))


form("clean.csv")(lambda: delimited(grid()))
form("tabs.tsv")(lambda: delimited(grid(), "\t"))
form("bars.txt")(lambda: delimited(grid(), "|"))
form("gzipped.csv.gz")(lambda: gzip.compress(delimited(grid())))
form("lines.jsonl")(lambda: json_lines(records(category=list)))
form("lines.jsonl.gz")(lambda: gzip.compress(json_lines(records())))
form("lines-without-a-suffix")(lambda: json_lines(records(grade=bool)))
form("array.json")(lambda: json.dumps(records(category=list), indent=2).encode())
form("array.json.gz")(lambda: gzip.compress(json.dumps(records()).encode()))
form("wrapped.json")(lambda: json.dumps({"products": records()}).encode())
form("typed.parquet")(lambda: parquet(records(category=list, grade=bool)))
form("book.xlsx")(lambda: workbook(Listings=grid()))
form("book.ods")(lambda: ods(grid()))
form("feed.xml")(lambda: rss(records()))
form("empty-line-first.xml.gz")(lambda: gzip.compress(b"\n" + rss(records())))
form("unicode.xml")(lambda: rss(records()).decode().encode("utf-16"))
form("packed.csv.bz2")(lambda: bz2.compress(delimited(grid())))
form("packed.json.xz")(lambda: lzma.compress(json.dumps(records()).encode()))
form("packed.csv.zst")(lambda: zstd.compress(delimited(grid())))
form("from-a-mac.zip")(
    lambda: zipped({"a/a.csv": delimited(grid()), "__MACOSX/a/._a.csv": "", "README.txt": ""})
)
form("book.zip")(lambda: zipped({"book.xlsx": workbook(Listings=grid())}))
form("notes-first.xlsx")(lambda: workbook(Notes=[["Read me"]], Data=[["Export"], [], *grid()]))
form("chosen-sheet.xlsx", sheet="New")(lambda: workbook(Old=grid()[:2], New=grid()))
form("decimal-commas.csv")(lambda: delimited(grid(price=european), ";"))
form("dollar-signs.csv")(lambda: delimited(grid(price="${:,.2f}".format)))
form("byte-order-mark.csv")(lambda: b"\xef\xbb\xbf" + delimited(grid()))
form("byte-order-mark.jsonl")(lambda: b"\xef\xbb\xbf" + json_lines(records()))
form("windows-line-ends.csv")(lambda: delimited(grid(), end="\r\n"))
form("empty-rows.csv")(lambda: delimited([r for row in grid() for r in ([], [""] * 9, row)]))
form("title-above.csv")(lambda: delimited([["Product", *[""] * 8], ["Made, today"], *grid()]))
form("separator-line.csv")(lambda: b"sep=;\n" + delimited(grid(), ";"))
form("joined-files.csv")(lambda: delimited([*grid()[:2], grid()[0], *grid()[2:]]))
form("western.csv", encoding="cp1252")(lambda: delimited(grid()).decode().encode("cp1252"))
form("unicode.txt", encoding="utf-16")(lambda: delimited(grid(), "\t").decode().encode("utf-16"))
form("double-arrows.csv")(lambda: delimited(grid(category=" >> ".join)))
form("escaped-arrows.csv")(lambda: delimited(grid(category=" &gt; ".join)))
form("json-in-a-cell.csv")(lambda: delimited(grid(category=json.dumps)))
form("python-in-a-cell.csv")(lambda: delimited(grid(category=lambda path: str(list(path)))))
form("one-item-list.csv")(lambda: delimited(grid(category=lambda p: json.dumps([">>".join(p)]))))
form("yes-and-no.csv")(lambda: delimited(grid(grade=["No", "YES"].__getitem__)))
form("true-and-false.csv")(lambda: delimited(grid(grade=bool)))
form("levels.csv")(lambda: delimited(with_levels("lvl1", "lvl2", "lvl3", filler="N/A")))
form("subcategories.csv")(
    lambda: delimited(with_levels("Category", "Sub-category", "Sub sub category"))
)
form("chosen-levels.csv", "category=Dept, Aisle,Shelf")(
    lambda: delimited(with_levels("Dept", "Aisle", "Shelf"))
)
form("shouting.csv")(lambda: delimited(grid([f" {name.upper()} " for name in HEADER + GRADES])))
form("aliases.csv")(
    lambda: delimited(
        grid(["SKU", "Product Name", "Body", "Manufacturer", "Unit_Price", "Currency Code",
              "Category Path", "Clear", "Concise"])
    )
)  # fmt: skip
form("dutch.csv", "id=nr", "title=Naam", "description=tekst", "category=groep")(
    lambda: delimited(grid(["nr", "naam", "tekst", *HEADER[3:-1], "groep", *GRADES]), ";")
)
form("no-header.csv", *(f"{name}={n}" for n, name in enumerate(HEADER + GRADES, 1)))(
    lambda: delimited(grid()[1:])
)


def google(google_product_category, product_type):
    header = ["id", "title", "description", "link", "brand", "price"]
    rows = [[*header, "google_product_category", "product_type"]]
    for row in records():
        cells = [row["id"], row["title"], row["description"], "https://shop.example", row["brand"]]
        paths = [
            row["category"] if used else "" for used in (google_product_category, product_type)
        ]
        rows.append([*cells, f"{row['price']:.2f} USD", *paths])
    return delimited(rows, "\t")


form("google.tsv", lacks=GRADES)(lambda: google(True, False))
form("google-product-type.tsv", lacks=GRADES)(lambda: google(False, True))


def shopify(*header):
    rows = [header]
    for row in records():
        product = [row[name] for name in ("id", "title", "description", "brand", "category")]
        rows.append([*product, "", f"{row['id']}-S", row["price"]])
        rows.append([row["id"], "", "", "", "", "", f"{row['id']}-L", 99])
    return delimited(rows)


form("shopify-old.csv", lacks=["currency", *GRADES])(
    lambda: shopify("Handle", "Title", "Body (HTML)", "Vendor", "Product Category", "Type",
                    "Variant SKU", "Variant Price")
)  # fmt: skip
form("shopify-new.csv", lacks=["currency", *GRADES])(
    lambda: shopify("URL handle", "Title", "Description", "Vendor", "Product category", "Type",
                    "SKU", "Price")
)  # fmt: skip
