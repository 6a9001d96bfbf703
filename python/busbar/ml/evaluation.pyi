from pyspark.ml.evaluation import *
