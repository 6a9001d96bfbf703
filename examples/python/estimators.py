"""A script for pyspark.ml, after one search and replace."""

from pyspark.sql import SparkSession

import busbar
from busbar.ml import Pipeline
from busbar.ml.classification import LogisticRegression
from busbar.ml.evaluation import MulticlassClassificationEvaluator
from busbar.ml.feature import VectorAssembler

spark = busbar.configure(SparkSession.builder).getOrCreate()
data = spark.range(1000).selectExpr("id % 10 AS x", "double(id % 10 > 4) AS label")
assembler = VectorAssembler(inputCols=["x"], outputCol="features")
model = Pipeline(stages=[assembler, LogisticRegression(maxIter=20)]).fit(data)
predictions = model.transform(data)
print("accuracy", MulticlassClassificationEvaluator(metricName="accuracy").evaluate(predictions))
