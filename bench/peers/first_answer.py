"""Usage: first_answer.py FOLDER PHOTO

The shortest way from a new process to a photo's label in transformers.
"""

import sys

import torch
from PIL import Image
from transformers import ViTForImageClassification, ViTImageProcessorPil

folder, photo = sys.argv[1:]
model = ViTForImageClassification.from_pretrained(folder)
inputs = ViTImageProcessorPil.from_pretrained(folder)(Image.open(photo), return_tensors="pt")
with torch.inference_mode():
    print(model.config.id2label[model(**inputs).logits.argmax().item()], flush=True)
