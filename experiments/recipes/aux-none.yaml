# YNU-HPCC's baseline: the last layer's token vectors.
auxiliary: none
head: softmax
encoder: google-bert/bert-base-uncased
split: official
