import json

import pytest

from uiscope.errors import InputError
from uiscope.gaze.boxes import ElementBox, read_boxes


@pytest.fixture
def stimuli(put, imported):
    put("images/a.png", (100, 200))
    put("fixations.csv", "image,x,y\na.png,5,5\n")
    return imported()[1].stimuli


def coco(bbox=(20, 40, 60, 80), category=1):
    images = [{"id": 4, "file_name": "shots/a.png", "width": 200, "height": 400}]
    annotations = [{"image_id": 4, "category_id": category, "bbox": bbox}]
    return json.dumps(
        {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "TextButton"}]}
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("boxes.csv", "image,type,x,y,width,height\na.png,Text button,10,20,30,40\n"),
        ("boxes.csv", "Elements\n\nImage;Label;xmin;ymin;xmax;ymax\nA;text_button;10,2;19,8;40;60\n"),
        ("boxes.json", coco()),  # drawn on a copy of twice the size
    ],
)
def test_every_form_gives_the_same_box(stimuli, put, name, text):
    assert read_boxes(put(name, text), stimuli).by_image == {
        "a.png": [ElementBox("Text button", 10, 20, 40, 60)]
    }


def test_boxes_are_cut_to_their_image_or_counted(stimuli, put):
    table = "image,type,x,y,width,height\na.png,Logo,90,-5,30,40\na.png,Icon,100,0,9,9\nb.png,Icon,0,0,9,9\n"
    boxes = read_boxes(put("boxes.csv", table), stimuli)
    assert (boxes.by_image, boxes.outside, boxes.on_other_images) == (
        {"a.png": [ElementBox("Logo", 90, 0, 100, 35)]},
        1,
        1,
    )


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("boxes.csv", "image,type,x,y,width,height\n", "no boxes"),
        ("boxes.csv", "image,x,y,width,height\na.png,1,1,5,5\n", 'no column "type"'),
        ("boxes.csv", "image,type,x,y,width,height\na.png,Icon,9,9,-5,5\n", "line 2: the box has a negative"),
        ("boxes.csv", "image,type,x,y,width,height\na.png,Icon,0.1,0.1,0.5,0.5\n", "fractions"),
        ("boxes.csv", "image,type,x,y,width,height\nb.png,Icon,1,1,5,5\n", 'starts with "b.png"'),
        ("boxes.json", coco(category=2), "lacks the key or id 2"),
        ("boxes.json", coco(bbox=[1, 2, 3]), "not a COCO file"),
        ("boxes.json", "[]", "not a COCO file"),
    ],
)
def test_a_bad_box_file_is_explained(stimuli, put, name, text, message):
    with pytest.raises(InputError, match=message):
        read_boxes(put(name, text), stimuli)
