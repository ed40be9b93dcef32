"""Invented rows under the headers that each platform documents."""

import pandas as pd
import pytest

from listing_tagger.catalogues.options import FileOptions
from listing_tagger.catalogues.platforms import FIELDS, PLATFORMS
from listing_tagger.catalogues.reader import open_catalogue, read_labels, read_listings
from listing_tagger.events import Label, Listing, path_text
from tests.catalogues.forms import json_lines, workbook

AMAZON_ITEM = "[marketplace_id=A1][language_tag=en_GB]#1.value"
AMAZON_PRICE = "purchasable_offer[marketplace_id=A1]#1.our_price#1.schedule#1.value_with_tax"

# For each row: the id, title, price and category; or the id of the product that it is a variant of.
EXPORTS = {
    "WooCommerce": (
        "ID,Type,SKU,Name,Sale price,Regular price,Categories,Parent\n"
        '7,variable,T,Dome tent,,,"Sale, Outdoor, Outdoor > Tents\\, Tarps &amp; Pegs",\n'
        "8,variation,T-2,Dome tent - 2,80,90,,id:7\n"
        "9,simple,M,Enamel mug,,6,Uncategorized,\n",
        [
            ("7", "Dome tent", None, "Outdoor > Tents, Tarps & Pegs"),
            ("8", "Dome tent - 2", 90, None),
            ("9", "Enamel mug", 6, None),
        ],
    ),
    "WooCommerce in Spanish": (
        'ID,Tipo,SKU,Nombre,Precio normal,Categorías\n7,simple,T,Tienda,"90,50","Ofertas, Campo"\n',
        [("7", "Tienda", 90.5, "Campo")],
    ),
    "WooCommerce's API": (
        json_lines([{"id": 7, "name": "Dome tent", "slug": "t", "permalink": "/t", "price": "90",
                     "categories": [{"id": 3, "name": "Sale"}, {"id": 4, "name": "Tents"}]}]),
        [("7", "Dome tent", 90, "Tents")],
    ),
    "Magento 2": (
        "sku,store_view_code,attribute_set_code,product_type,categories,name,price\n"
        'T,,Default,simple,"Default Category,Default Category/Camp/Tents\\/Tarps",Dome tent,90\n'
        "T,de,Default,simple,,Kuppelzelt,\n"
        "M,,Default,simple,Default Category,Enamel mug,6\n",
        [("T", "Dome tent", 90, "Camp > Tents/Tarps"), "T", ("M", "Enamel mug", 6, None)],
    ),
    "Magento 1": (
        "sku,_store,_attribute_set,_type,_category,name,price\n"
        "T,,Default,simple,Camp/Tents,Dome tent,90\n,,,,Sale,,\n",
        [("T", "Dome tent", 90, "Camp > Tents"), "T"],
    ),
    "BigCommerce's bulk edit": (
        "Item Type,Product ID,Product Name,Product Type,Product Code/SKU,Price,Category\n"
        "Product,5,Dome tent,P,T,90,Shop All;Camp/Tents\n  SKU,5,[S]Size=2,,T-2,,\n"
        "  Rule,9,,,T-2,[ADD]5,\n",
        [("5", "Dome tent", 90, "Camp > Tents"), "5", "5"],
    ),
    "BigCommerce's default export": (
        "Product ID,Product Type,Name,Retail Price,Calculated Price,Category Details\n"
        '5,P,Dome tent,0,90,"Category Name: Sale, Category Path: Sale|'
        'Category Name: Tents, Big, Category Path: Camp/Tents, Big"\n',
        [("5", "Dome tent", 90, "Camp > Tents, Big")],
    ),
    "BigCommerce": (
        "Item,ID,Name,Type,SKU,Price,Categories\nProduct,5,Dome tent,physical,T,90,18;23\n"
        "Variant,61,,,T-2,,\nImage,5,Dome tent,,,,\n",
        [("5", "Dome tent", 90, "18"), "5", "5"],
    ),
    "Wix": (
        "handleId,fieldType,name,collection,sku,price\n"
        "p1,Product,Dome tent,New Arrivals;Tents,,90\np1,Variant,,,T-2,\n"
        "p2,Product,Enamel mug,All Products,M,6\n",
        [("p1", "Dome tent", 90, "Tents"), "p1", ("p2", "Enamel mug", 6, None)],
    ),
    "Wix's new catalogue": (
        "handle,fieldType,name,categorySlugs,price,sku\n"
        "dome,PRODUCT,Dome tent,best-sellers;tents,90,\ndome,MEDIA,,,,\n",
        [("dome", "Dome tent", 90, "tents"), "dome"],
    ),
    "Shopify with nothing categorised": (
        "Handle,Title,Product Category,Type\ndome,Dome tent,Uncategorized,Tents/Tarps\n",
        [("dome", "Dome tent", None, "Tents/Tarps")],
    ),
    "Squarespace": (
        "Product ID [Non Editable],Product Type [Non Editable],Title,SKU,Price,Categories\n"
        'a1,PHYSICAL,Dome tent,T-2,90,"/camp, /camp/tents"\n,,,T-3,95,\n',
        [("T-2", "Dome tent", 90, "camp > tents"), "T-2"],
    ),
    "eBay's active listings": (
        "Item number,Title,Variation details,Start price,Current price,eBay category 1 name\n"
        "1101,Dome tent,Size=2;3,80,90,Tents/Tarps\n1101,Dome tent,Size=2,80,,\n"
        "1102,Dome tent,,80,90,Tents/Tarps\n",
        [("1101", "Dome tent", 90, "Tents/Tarps"), "1101",
         ("1102", "Dome tent", 90, "Tents/Tarps")],
    ),
    "eBay's upload template": (
        "#INFO,Version=1\n"
        "*Action(SiteID=UK|Country=GB),CustomLabel,*Category,*Title,Relationship,*StartPrice\n"
        "Add,T,179010,Dome tent,,90\n,T-2,,,Variation,95\n",
        [("T", "Dome tent", 90, "179010"), "T"],
    ),
    "Amazon's flat file": (
        "TemplateType=fptcustom\tVersion=1\t\t\t\t\t\n"
        "Product Type\tSeller SKU\tProduct Name\tProduct ID\tPrice\tBrand\tDescription\n"
        "feed_product_type\titem_sku\titem_name\texternal_product_id\tstandard_price\tx\ty\n"
        "tent\tT\tDome tent\t5000000000012\t90\t\t\n",
        [("T", "Dome tent", 90, "tent")],
    ),
    "Amazon's listing template": (
        workbook(
            Definitions=[["Name", "Description"], ["SKU", "Yours"]],
            Template=[
                ["settings=1"],
                ["SKU", "Product Type", "Item Name", "Price"],
                ["contribution_sku#1.value", "product_type#1.value", f"item_name{AMAZON_ITEM}",
                 AMAZON_PRICE],
                ["ABC123", "SHIRT", "Example shirt", 9],
                ["T", "TENT", "Dome tent", 90],
            ],
        ),
        ["row 4: it is the template's own example", ("T", "Dome tent", 90, "TENT")],
    ),
    "Amazon's listings report": (
        "item-name\tseller-sku\tprice\tproduct-id\nDome tent\tT\t90\t5000000000012\n",
        [("T", "Dome tent", 90, None)],
    ),
    "PrestaShop": (
        "Product ID;Name *;Categories (x,y,z...);Price tax excluded;Unit price\n"
        "3;Lamp oil 500 ml;Home,Fuels;4.50;9.00\n",
        [("3", "Lamp oil 500 ml", 4.5, "Fuels")],
    ),
    "OpenCart": (
        workbook(
            Categories=[["category_id", "name", "description"], [20, "Tents", ""]],
            Products=[["product_id", "name(en-gb)", "categories", "model", "price"],
                      [42, "Dome tent", "20,26", "T", 90]],
        ),
        [("42", "Dome tent", 90, "20")],
    ),
    "Etsy in German": (
        "TITEL,PREIS,WÄHRUNGSCODE,BESTANDSEINHEIT\nBecher,6,EUR,M\n",
        [("M", "Becher", 6, None)],
    ),
    "scraped pages": (
        json_lines([{"sku": "T", "title": "Dome tent", "initial_price": 99, "final_price": 90,
                     "unit_price": 1, "category_id": 55,
                     "breadcrumb": [{"name": "Camp", "url": "/c"},
                                    {"name": "Tents", "url": "/t"}]}]),
        [("T", "Dome tent", 90, "Camp > Tents")],
    ),
}  # fmt: skip


def outcomes(source, kind):
    rows = []
    with open_catalogue(source, kind=kind) as catalogue:
        for row in catalogue:
            if row.error or row.is_variant:
                rows.append(row.error or row.id)
            else:
                category = getattr(row.listing, "category", None)
                rows.append(
                    (row.id, row.listing.title, row.listing.price, category and path_text(category))
                )
    return rows


@pytest.mark.parametrize("name", EXPORTS)
def test_each_platforms_export_is_read_right(save, name):
    content, expected = EXPORTS[name]
    path = save(content, "export")
    unlabelled = [row if isinstance(row, str) else (*row[:3], None) for row in expected]
    assert outcomes(path, Listing) == unlabelled
    if unlabelled != expected:
        assert outcomes(path, Label) == expected


@pytest.mark.parametrize("name", ["WooCommerce", "Magento 2", "BigCommerce", "Squarespace"])
def test_an_export_reads_the_same_once_pandas_has_loaded_it(save, name):
    content, expected = EXPORTS[name]
    assert outcomes(pd.read_csv(save(content)), Label) == expected


def test_the_table_of_platforms_names_only_real_fields():
    assert set(FIELDS) == set(Label.__struct_fields__)
    assert all(platform.columns.keys() <= FIELDS.keys() for platform in PLATFORMS.values())


def test_a_products_kind_is_no_sellers_category(save):
    for name in ("Magento 2", "BigCommerce's bulk edit"):
        assert {row.seller_category for row in read_listings(save(EXPORTS[name][0]))} == {None}


def test_an_option_row_without_its_product_is_not_tagged(save):
    header = "Item Type,Product ID,Product Name,Product Code/SKU\n"
    rows = outcomes(save(f"{header}SKU,5,[S]Size=2,T-2\nProduct,6,Mug,M\n"), Listing)
    assert rows[0] == "line 2: it is a variant, and has no usable product above it"


@pytest.mark.parametrize(
    ("content", "choices", "groups"),
    [
        ("id,title,category,item_group_id\n1,A,C,g\n2,B,C,0\n3,B,C,", [], ["g", None, None]),
        ("id,title,category,family\n1,A,C,g", ["group_id=family"], ["g"]),
        ("Handle,Title,Type,Variant SKU\nh,A,C,1\nh,B,C,2", ["id=Variant SKU"], ["h", "h"]),
        (
            "ID,Type,SKU,Name,Regular price,Categories,Parent\n"
            "1,variable,T,A,,C,\n2,variation,T-2,B,,C,T\n3,variation,U-2,B,,C,id:9",
            [],
            ["T", "T", "9"],
        ),
        (
            "sku,store_view_code,categories,name,configurable_variations\n"
            'T-2,,C,A,\nT-3,,C,B,\nT,,C,A,"sku=T-2,size=2|sku=T-3,size=3"',
            [],
            ["T", "T", None],
        ),
    ],
)
def test_variants_are_given_their_products_id(save, content, choices, groups):
    labels = read_labels(save(content), FileOptions(column=choices))
    assert [label.group_id for label in labels] == groups


def test_a_blank_or_endless_sku_costs_no_row(save, caplog):
    listings = list(read_listings(save(f"TITLE,SKU\nMug,\nLamp,L\nTent,{'T-1 ' * 300}\n")))
    [mug] = read_listings(save("TITLE\nMug\n"))
    assert [listing.id for listing in listings[:2]] == [mug.id, "L"]
    assert len(listings[2].id) == 20
    assert "id was left unread in 2" in caplog.text


def test_an_event_without_an_id_is_refused_as_kafka_refuses_it(save):
    path = save(json_lines([{"id": "1", "title": "Mug"}, {"title": "Lamp"}]), "a.jsonl")
    assert outcomes(path, Listing)[1] == "line 2: it has no id"


def test_an_id_that_several_listings_share_is_pointed_out(save, caplog):
    list(read_listings(save("SKU,TITLE\nshop,Mug\nshop,Lamp\n")))
    assert "1 of the first 2 listings reuse an id" in caplog.text
